# Reads y and the predictors, prints the seconds that lmrob takes, then its coefficients.
arguments <- commandArgs(trailingOnly = TRUE)
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), ncol = 11)
X <- values[, -1]
y <- values[, 1]
fit <- function() robustbase::lmrob(y ~ X)
model <- fit()  # the first call loads code
seconds <- median(replicate(3, system.time(fit())[["elapsed"]]))
cat(seconds, format(coef(model), digits = 15))
