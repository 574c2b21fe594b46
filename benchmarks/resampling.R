# Reads y and X, prints the seconds that boot takes with .lm.fit, then the standard errors.
arguments <- commandArgs(trailingOnly = TRUE)
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), as.integer(arguments[2]))
y <- values[, 1]
X <- cbind(1, values[, -1])
refit <- function(X, rows) .lm.fit(X[rows, ], y[rows])$coefficients
library(boot)
set.seed(0)
seconds <- system.time(draws <- boot(X, refit, R = 1999)$t)[["elapsed"]]
cat(seconds, apply(draws, 2, sd))
