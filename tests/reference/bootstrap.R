# Pairs bootstrap errors from sandwich, with so many draws that they are good to about 1%.
# Run from this folder: Rscript bootstrap.R
data("Grunfeld", package = "plm")
fit <- lm(inv ~ value + capital, Grunfeld)
set.seed(1)
errors <- function(...) unname(sqrt(diag(sandwich::vcovBS(fit, R = 20000, ...))))
found <- list(rows = errors(), firm = errors(cluster = ~firm))
jsonlite::write_json(found, "bootstrap.json", digits = 6, pretty = TRUE)
