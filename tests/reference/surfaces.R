# Writes surfaces.json: effects, slopes, stationary points, Box-Cox powers and predictions on the
# original scale, on the textbook data. From the root of the checkout:
#   LC_COLLATE=C Rscript tests/reference/surfaces.R
suppressMessages({library(car); library(emmeans); library(splines)})
read <- function(name) read.csv(file.path("..", "shared", "data", "textbook", paste0(name, ".csv")))
fitted_to <- function(data, formula, weights) {
  d <- read(data)
  do.call(lm, list(as.formula(formula), d, weights = if (!is.null(weights)) d[[weights]]))
}
covariance <- function(fit, cov) if (is.null(cov)) vcov(fit) else hccm(fit, tolower(cov))

effect <- function(formula, name, delta, at, weights = NULL, cov = NULL) {
  fit <- fitted_to("boston", formula, weights)
  moved <- replace(at, name, list(at[[name]] + c(0, delta)))
  grid <- ref_grid(fit, at = moved, vcov. = covariance(fit, cov), cov.keep = character(0))
  # emmeans would sum the precision weights in each cell, where linreg counts the rows.
  counted <- ref_grid(fitted_to("boston", formula, NULL), at = moved, cov.keep = character(0))
  grid@grid$.wgt. <- counted@grid$.wgt.
  change <- contrast(suppressMessages(emmeans(grid, name, weights = "proportional")), list(change = c(-1, 1)))
  s <- summary(change, infer = TRUE, level = 0.9)
  list(data = "boston", formula = formula, name = name, delta = delta, at = at, weights = weights,
       cov = cov, row = unname(unlist(s[c("estimate", "SE", "t.ratio", "p.value", "lower.CL", "upper.CL")])))
}

# deltaMethod differentiates symbolically; the coefficients are b0, b1, ...
by_delta <- function(fit, cov, expressions) unname(t(sapply(expressions, function(g) {
  b <- setNames(coef(fit), paste0("b", seq_along(coef(fit)) - 1))
  unlist(deltaMethod(b, g, vcov. = covariance(fit, cov))[1:2])
})))

slope <- function(weights = NULL, cov = NULL) {
  formula <- "medv ~ log(lstat) + I(lstat^2) + rm + sqrt(lstat):rm"
  list(data = "boston", formula = formula, weights = weights, cov = cov, at = list(lstat = 9, rm = 6),
       row = by_delta(fitted_to("boston", formula, weights), cov, "b1/9 + 18*b2 + b4")[1, ])
}

optimum <- function(weights = NULL, cov = NULL) {
  formula <- "Y ~ X1 + X2 + I(X1^2) + I(X2^2) + X1:X2"
  fit <- fitted_to("cakes", formula, weights)
  point <- by_delta(fit, cov, paste0(c("(b5*b2 - 2*b4*b1)", "(b5*b1 - 2*b3*b2)"), "/(4*b3*b4 - b5^2)"))
  b <- coef(fit)
  list(data = "cakes", formula = formula, weights = weights, cov = cov, point = point,
       value = c(predict(fit, data.frame(X1 = point[1, 1], X2 = point[2, 1]), interval = "confidence")),
       eigenvalues = eigen(matrix(c(b[4], b[6] / 2, b[6] / 2, b[5]), 2))$values)
}

# powerTransform stops near 1e-5, so its likelihood is also maximised and cut more finely here.
box_cox <- function(formula, weights = NULL) {
  fit <- fitted_to("boston", formula, weights)
  y <- model.response(model.frame(fit))
  w <- if (is.null(weights)) rep(1, length(y)) else weights(fit)
  loglik <- function(p) c(logLik(lm(bcPower(y, p, jacobian.adjusted = TRUE) ~ model.matrix(fit), weights = w)))
  root <- function(f, range) uniroot(f, range, tol = 1e-13)$root
  power <- root(function(p) loglik(p + 5e-5) - loglik(p - 5e-5), c(-3, 3))
  cut <- function(p) loglik(p) - loglik(power) + qchisq(0.95, 1) / 2
  list(data = "boston", formula = formula, weights = weights, car = unname(powerTransform(fit)$lambda),
       found = c(power, root(cut, c(-4, power)), root(cut, c(power, 4))), loglik = sapply(-2:2, loglik))
}

original <- function(formula, weights = NULL) {
  s <- summary(ref_grid(fitted_to("boston", formula, weights), at = list(rm = 7)), type = "response", infer = TRUE)
  list(data = "boston", formula = formula, weights = weights,
       row = unname(unlist(s[c("response", "SE", "lower.CL", "upper.CL")])))
}

cat(jsonlite::toJSON(list(
  effects = list(
    effect("medv ~ poly(lstat, 3) * rm + factor(rad)", "lstat", 2.5, list(lstat = 10)),
    effect("medv ~ log(lstat) * factor(chas) + rm", "lstat", -3, list(lstat = 12), "dis"),
    effect("medv ~ (rm + I(rm^2)) * lstat", "rm", 1, list(rm = 5, lstat = 20), "dis", "HC3"),
    effect("medv ~ bs(lstat, df = 6) + rm", "lstat", 7, list(lstat = 4)),
    effect("medv ~ ns(lstat, df = 4) * rm", "lstat", 7, list(lstat = 4), "dis")),
  slopes = list(slope(), slope("dis"), slope(cov = "HC1")),
  optima = list(optimum(), optimum("X1")),
  box_cox = list(box_cox("nox ~ poly(dis, 3)"), box_cox("medv ~ lstat + rm + factor(chas)", "dis")),
  original = list(original("log(medv) ~ rm"), original("sqrt(medv) ~ rm", "dis"), original("log10(medv) ~ rm"))
), digits = I(15), auto_unbox = TRUE, null = "null"), "\n", file = file.path("tests", "reference", "surfaces.json"), sep = "")
