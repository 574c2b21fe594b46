# Writes quantiles.json by quantreg::rq. From the root of the checkout:
#   Rscript tests/reference/quantiles.R
library(quantreg)
data(engel)
data(barro)
case <- function(package, name, formula, q, weights = NULL) {
  d <- get(name)
  d$w <- if (is.null(weights)) 1 else d[[weights]]
  fit <- rq(as.formula(formula), q, d, weights = w)
  # R takes 1.5e-8 off each gap between two fits, whatever the units, and barro's are below 0.001.
  # In units a million times smaller, that no longer shows.
  unit <- if (name == "barro") 1e6 else 1
  if (name == "barro") d$y.net <- d$y.net * unit
  table <- suppressWarnings(summary(rq(as.formula(formula), q, d, weights = w), se = "nid"))$coefficients
  table[, 1:2] <- table[, 1:2] / unit
  list(data = c(package, name), formula = formula, q = q, weights = weights,
       loss = sum(d$w * resid(fit) * (q - (resid(fit) < 0))),
       coef = unname(table[, 1]), se = unname(table[, 2]), t = unname(table[, 3]))
}
cases <- c(
  lapply(c(0.05, 0.25, 0.5, 0.9), function(q) case("quantreg", "engel", "foodexp ~ income", q)),
  list(
    case("quantreg", "engel", "log(foodexp) ~ log(income)", 0.75, "income"),
    case("quantreg", "barro", "y.net ~ lgdp2 + fse2 + gedy2 + Iy2 + gcony2", 0.5),
    case("datasets", "stackloss", "stack.loss ~ Air.Flow + Water.Temp + Acid.Conc.", 0.5),
    case("datasets", "mtcars", "mpg ~ wt + hp", 0.5, "qsec"),
    case("datasets", "quakes", "stations ~ mag + depth + lat", 0.8)
  )
)
jsonlite::write_json(cases, "tests/reference/quantiles.json", digits = NA, auto_unbox = TRUE, null = "null")
