"""Functions that stand beside the fits: builders, correlations, and tables and plots of several."""
