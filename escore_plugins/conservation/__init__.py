"""The conservation method, on plain arrays."""
