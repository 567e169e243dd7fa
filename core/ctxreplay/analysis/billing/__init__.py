"""The real bill: its sum, its parts, its cache misses, and where it disagrees with the log."""
