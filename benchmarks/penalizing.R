# Reads y and X, prints the seconds that cv.glmnet takes, then its held-out errors.
arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), n)
folds <- values[, 1] + 1
y <- values[, 2]
X <- values[, -(1:2)]
penalties <- as.numeric(arguments[-(1:2)])
fit <- function() glmnet::cv.glmnet(X, y, lambda = penalties, foldid = folds)
model <- fit()  # the first call loads code
seconds <- median(replicate(3, system.time(fit())[["elapsed"]]))
cat(seconds, format(model$cvm, digits = 15))
