# Writes hac.json: Newey-West errors in time order, by sandwich for a series and by plm for a panel.
# From the root of the checkout:
#   Rscript tests/reference/hac.R
suppressMessages({library(sandwich); library(plm); library(lmtest)})

data("Grunfeld", package = "plm")
formula <- inv ~ value + capital
# The firms start in different years, so the panel is unbalanced.
panel <- Grunfeld[Grunfeld$year >= 1934 + Grunfeld$firm, ]
pooled <- plm(formula, panel, index = c("firm", "year"), model = "pooling")
set.seed(1)
firm <- Grunfeld[sample(which(Grunfeld$firm == 1)), ]
series <- lm(formula, firm)

errors <- function(lags, covariance) list(lags = lags, se = unname(sqrt(diag(covariance))))
values <- list(
  panel = lapply(c(0, 1, 4, 9), function(l) errors(l, vcovNW(pooled, type = "HC1", maxlag = l))),
  series = lapply(c(1, 4), function(l) {
    errors(l, NeweyWest(series, l, order.by = firm$year, prewhite = FALSE, adjust = TRUE))
  }),
  panel_durbin_watson = unname(pdwtest(pooled)$statistic),
  panel_breusch_godfrey = unname(pbgtest(pooled, order = 2)$statistic)
)
jsonlite::write_json(values, "tests/reference/hac.json", auto_unbox = TRUE, digits = NA)
