"""Choosing among the models that a fit contains."""
