"""linreg beside its peers. Run ``python -m benchmarks`` on an otherwise idle machine."""
