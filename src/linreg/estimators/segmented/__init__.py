"""Regression with estimated breakpoints. `search` finds them, on arrays."""
