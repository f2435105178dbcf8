"""The glass box: what a network computes, number by number."""
