# Writes influence.json: collinearity, influence and M-estimates of the textbook data by stats,
# car and MASS. From the root of the checkout:
#   LC_COLLATE=C Rscript tests/reference/influence.R
stopifnot(identical(sort(c("a", "B")), c("B", "a")))

case <- function(data, formula, weights = NA, robust = TRUE) {
  list(data = data, formula = formula, weights = weights, robust = robust)
}

cases <- list(
  case("stackloss", "stack.loss ~ ."),
  case("duncan", "prestige ~ income + education + type"),
  case("duncan", "prestige ~ type * income", weights = "education"),
  case("fitness", "Oxygen ~ ."),
  case("cakes", "Y ~ X1 * X2 + I(X1^2) + I(X2^2)", robust = FALSE),
  case("liver_volume_course", "volume ~ age"),
  case("mtcars", "mpg ~ wt + hp + factor(cyl)", weights = "disp"),
  case("mtcars", "mpg ~ 0 + wt + qsec + hp"),
  case("mtcars", "mpg ~ wt + hp + offset(qsec)", robust = FALSE),
  case("mtcars", "hp ~ wt + factor(carb)", robust = FALSE), # two rows have leverage 1
  case("warpbreaks", "breaks ~ wool * tension"),
  case("boston", "log(medv) ~ poly(lstat, 3, raw = TRUE) + poly(dis, 2) + rm + crim"),
  case("airquality", "Ozone ~ Solar.R + Wind + Temp"), # some values are missing
  case("prestige", "prestige ~ education + log(income)", weights = "women") # some are zero
)

axes <- function(x) {
  parts <- svd(sweep(x, 2, sqrt(colSums(x^2)), "/"))
  cbind(parts$d, parts$d[1] / parts$d, prop.table(t(parts$v^2) / parts$d^2, 2))
}

# The weights `w` are found in the formula's environment.
m_estimate <- function(formula, d, psi, shown) {
  fit <- MASS::rlm(formula, d, weights = w, psi = psi, acc = 1e-13, maxit = 1000)
  stopifnot(fit$converged)
  list(coef = unname(coef(summary(fit))[, 1:2]), scale = fit$s, weights = unname(fit$w[shown]))
}

reference <- function(case) {
  d <- read.csv(file.path("..", "shared", "data", "textbook", paste0(case$data, ".csv")))
  formula <- as.formula(case$formula)
  w <- if (is.na(case$weights)) rep(1, nrow(d)) else d[[case$weights]]
  used <- complete.cases(d[all.vars(terms(formula, data = d))]) & w > 0
  d <- d[used, ]
  w <- w[used]
  fit <- lm(formula, d, weights = w)
  x <- model.matrix(fit)
  has_intercept <- attr(terms(fit), "intercept") == 1

  # To keep the file small: the first and last rows, and the most extreme by each measure.
  h <- hatvalues(fit)
  shown <- sort(unique(c(1, nrow(d), order(-h)[1:2], order(-abs(rstudent(fit)))[1:2],
                         which.max(cooks.distance(fit)))))
  measures <- cbind(h, rstandard(fit), rstudent(fit), cooks.distance(fit), dffits(fit),
                    covratio(fit))
  test <- car::outlierTest(fit, cutoff = Inf, n.max = 1)
  result <- c(case[c("data", "formula", "weights")], list(
    rows = as.integer(rownames(d))[shown] - 1,
    influence = unname(measures[shown, ]),
    dfbetas = unname(dfbetas(fit)[shown, ]),
    press = if (max(h) < 1) sum(w * (resid(fit) / (1 - h))^2) else NA,
    outlier = list(row = as.integer(names(test$rstudent)) - 1, t = unname(test$rstudent),
                   p_value = unname(test$bonf.p)),
    condition_number = kappa(x * sqrt(w), exact = TRUE),
    condition_indices = axes(x * sqrt(w))
  ))
  if (length(labels(terms(fit))) > 1) {
    vif <- suppressWarnings(suppressMessages(car::vif(fit)))
    result$vif <- unname(if (is.matrix(vif)) vif else cbind(vif, 1, sqrt(vif)))
  }
  if (has_intercept && ncol(x) > 2) {
    result$eigenvalues <- eigen(cov.wt(x[, -1], w, cor = TRUE)$cor)$values
  }
  if (case$robust) {
    result$huber <- m_estimate(formula, d, MASS::psi.huber, shown)
    result$bisquare <- m_estimate(formula, d, MASS::psi.bisquare, shown)
  }
  result
}

json <- function(x) jsonlite::toJSON(x, digits = I(13), auto_unbox = TRUE, na = "null")
versions <- paste0(R.version.string, ", car ", packageVersion("car"), ", MASS ",
                   packageVersion("MASS"))
writeLines(c(
  paste0('{"made_by":', json(versions), ","),
  '"cases":[',
  paste(vapply(cases, function(case) json(reference(case)), ""), collapse = ",\n"),
  "]}"
), file.path("tests", "reference", "influence.json"))
