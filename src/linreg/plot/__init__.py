"""Figures from computed numbers. matplotlib is imported on use, and no statistics are done here."""
