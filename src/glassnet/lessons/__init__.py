"""Three worked examples. Each is a short script on the public API, and writes to a `Page`."""
