"""Fitting the scorings and heads that ship in `weights/`."""
