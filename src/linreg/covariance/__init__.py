"""The covariances that ``cov=`` chooses from, and the sums of scores behind them."""
