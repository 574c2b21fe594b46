# Reads y and the predictors, prints the seconds of quantreg's fastest method, then the coefficients.
arguments <- commandArgs(trailingOnly = TRUE)
values <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
values <- matrix(values, nrow = as.integer(arguments[2]))
y <- values[, 1]
X <- cbind(1, values[, -1])
fit <- function(method) suppressWarnings(quantreg::rq.fit(X, y, 0.5, method)$coefficients)
methods <- if (length(y) > 20000) "pfn" else c("br", "fn", "pfn")
calls <- ceiling(1e5 / length(y))  # the clock counts milliseconds
coefficients <- fit(methods[1])  # the first call loads code
time <- function(method) system.time(for (i in 1:calls) fit(method))[["elapsed"]] / calls
cat(min(sapply(methods, function(method) median(replicate(3, time(method))))), format(coefficients, digits = 15))
