"""Averages of predictions: marginal means, their comparisons, and effects."""
