"""Regression for a quantile of the response."""
