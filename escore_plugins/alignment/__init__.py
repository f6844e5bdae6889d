"""The alignment methods, on plain arrays."""
