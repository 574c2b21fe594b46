"""Least squares on arrays, to a stated accuracy. Nothing here knows of names or tables."""
