"""From terms and rows to the columns of the design matrix."""
