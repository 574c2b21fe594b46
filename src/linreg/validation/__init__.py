"""Judging fits: on rows that they have not seen, and against each other."""
