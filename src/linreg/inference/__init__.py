"""Standard errors, tests and analyses of variance, under whichever covariance a fit has."""
