"""Standard errors, tests, intervals and predictions, as plain functions of a fit's state."""
