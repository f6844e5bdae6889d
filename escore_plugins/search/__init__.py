"""Homology search, on plain arrays."""
