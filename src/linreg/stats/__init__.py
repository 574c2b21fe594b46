"""Distributions and summaries of plain arrays. Nothing here knows of models."""
