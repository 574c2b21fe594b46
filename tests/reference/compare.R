# Writes compare.json: F tests of nested pairs, by anova() and by lmtest with HC3. From the root of
# the checkout:
#   Rscript tests/reference/compare.R
suppressMessages({library(sandwich); library(lmtest)})

case <- function(small, large, weights = NA, cov = "classical") {
  w <- if (is.na(weights)) NULL else mtcars[[weights]]
  fit <- function(text) do.call(lm, list(as.formula(text), mtcars, weights = w))
  table <- if (cov == "classical") anova(fit(small), fit(large)) else
    waldtest(fit(small), fit(large), vcov = function(model) vcovHC(model, cov))
  list(small = small, large = large, weights = weights, cov = cov,
       df = table$Df[2], f = table$F[2], p_value = table$`Pr(>F)`[2])
}

cases <- list(
  case("mpg ~ wt", "mpg ~ wt + hp + qsec"),
  case("mpg ~ wt", "mpg ~ poly(wt, 3)"),
  case("mpg ~ cyl", "mpg ~ factor(cyl)"),
  case("mpg ~ 0 + wt", "mpg ~ wt * factor(am)"),
  case("mpg ~ I(wt + drat)", "mpg ~ wt + drat"),
  case("mpg ~ hp + offset(-3 * wt)", "mpg ~ hp + wt"),
  case("mpg ~ wt", "mpg ~ wt * hp", "disp"),
  case("mpg ~ wt", "mpg ~ wt + hp + qsec", cov = "HC3"),
  case("mpg ~ wt", "mpg ~ wt + hp + qsec", "disp", "HC3")
)
jsonlite::write_json(cases, "tests/reference/compare.json", auto_unbox = TRUE, digits = NA,
                     pretty = TRUE)
