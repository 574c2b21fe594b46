# Reads the clusters, y and X, prints the seconds that CR2 takes, then the errors and upper limits.
arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), n)
data <- data.frame(y = values[, 2], values[, -(1:2)])
cluster <- as.integer(values[, 1])
invisible(estimatr::lm_robust(mpg ~ wt, mtcars, clusters = carb))  # the first call loads code
seconds <- system.time(fit <- estimatr::lm_robust(y ~ ., data, clusters = cluster))[["elapsed"]]
cat(seconds, format(c(fit$std.error, fit$conf.high), digits = 15))
