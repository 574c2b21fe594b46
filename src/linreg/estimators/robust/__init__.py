"""Regression that resists outliers."""
