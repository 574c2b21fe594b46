# Reads y and X, prints the seconds that step or leaps takes, then the RSS of each step or size.
arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), n)
data <- data.frame(y = values[, 1], values[, -1])
search <- switch(
  arguments[3],
  step = function() step(lm(y ~ ., data), direction = "both", trace = 0)$anova$`Resid. Dev`,
  leaps = function() {
    summary(leaps::regsubsets(values[, -1], values[, 1], nvmax = ncol(values) - 1))$rss
  }
)
seconds <- system.time(rss <- search())[["elapsed"]]
if (seconds < 0.5) {  # too short for R's clock, and the first call loads code
  repeats <- 20
  seconds <- system.time(for (i in 1:repeats) search())[["elapsed"]] / repeats
}
cat(seconds, format(rss, digits = 15))
