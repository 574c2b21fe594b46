"""The state behind a fit, how it is solved, and what follows from its design and estimate."""
