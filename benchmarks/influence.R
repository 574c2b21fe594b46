# Reads X and y, prints the seconds that the influence table takes, then Cook's first distances.
arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), n)
fit <- lm(values[, 1] ~ values[, -1])
repeats <- max(1, 20000 %/% n)
seconds <- replicate(3, system.time(for (i in 1:repeats) influence.measures(fit))[["elapsed"]])
cat(median(seconds) / repeats, format(head(cooks.distance(fit), 50), digits = 15))
