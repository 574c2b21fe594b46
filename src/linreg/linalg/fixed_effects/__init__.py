"""Regression on the indicators D of factors with very many levels, which stay as codes.

There are n rows, w columns and weights W. The L levels of all the factors lie end to end.
"""
