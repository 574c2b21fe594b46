# Reads the columns, prints the seconds that fixest takes, then the slope and its error.
arguments <- commandArgs(trailingOnly = TRUE)
names <- c(paste0("x", 1:9), "z1", "z2", "d", "y")
values <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
data <- setNames(data.frame(matrix(values, ncol = length(names))), names)
fixest::setFixest_nthreads(parallel::detectCores())
fit <- function() fixest::feols(as.formula(arguments[2]), data, vcov = "hetero")
model <- fit()  # the first call loads code
seconds <- median(replicate(3, system.time(fit())[["elapsed"]]))
cat(seconds, format(c(coef(model)[["fit_d"]], fixest::se(model)[["fit_d"]]), digits = 15))
