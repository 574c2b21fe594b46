"""Regression with autoregressive errors."""
