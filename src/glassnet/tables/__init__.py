"""From files to typed frames, and from frames to the numbers that a network reads."""
