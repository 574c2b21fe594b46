"""`correlations`."""

correlations = None
