# Reads the panel, prints the seconds that fixest takes, then the slopes and their errors.
arguments <- commandArgs(trailingOnly = TRUE)
names <- c("y", paste0("x", 1:5), "worker", "firm", "year")
values <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
data <- setNames(data.frame(matrix(values, ncol = length(names))), names)
data[7:9] <- lapply(data[7:9], as.integer)
fixest::setFixest_nthreads(parallel::detectCores())
fit <- function() fixest::feols(as.formula(arguments[2]), data, cluster = ~worker, notes = FALSE)
seconds <- system.time(model <- fit())[["elapsed"]]
if (seconds < 5) {  # the first call loads code
  seconds <- median(replicate(3, system.time(fit())[["elapsed"]]))
}
cat(seconds, format(c(coef(model), fixest::se(model)), digits = 15))
