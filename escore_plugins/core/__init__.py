"""Compiled kernels. This layer knows arrays only."""
