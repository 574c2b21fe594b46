"""Marginal means."""

Means = marginal_means = None
