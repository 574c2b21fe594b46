# Writes means.json: marginal means, calibration, standardized coefficients and correlations on
# the textbook data. From the root of the checkout:
#   LC_COLLATE=C Rscript tests/reference/means.R
suppressMessages(library(emmeans))
read <- function(name) read.csv(file.path("..", "shared", "data", "textbook", paste0(name, ".csv")))
fitted_to <- function(d, formula, weights) {
  d <- d[complete.cases(d[c(all.vars(as.formula(formula)), weights)]), ]
  do.call(lm, list(as.formula(formula), d, weights = if (!is.null(weights)) d[[weights]]))
}

means <- function(data, formula, factor, by = NULL, at = NULL, weights = NULL, cov = NULL) {
  fit <- fitted_to(read(data), formula, weights)
  v <- if (is.null(cov)) vcov(fit, complete = FALSE) else sandwich::vcovHC(fit, cov)
  # By default emmeans takes a number with two values for a factor, and guesses at nesting.
  grid <- ref_grid(fit, at = as.list(at), vcov. = v, cov.keep = character(0), nesting = NULL)
  m <- suppressMessages(emmeans(grid, rev(factor), by = by))
  compare <- function(adjust) {
    s <- summary(pairs(m), infer = TRUE, adjust = adjust, level = 0.9)
    unname(as.matrix(s[c("estimate", "SE", "t.ratio", "p.value", "lower.CL", "upper.CL")]))
  }
  list(data = data, formula = formula, factor = factor, by = by, at = at, weights = weights,
       cov = cov, means = unname(as.matrix(summary(m)[c("emmean", "SE", "lower.CL", "upper.CL")])),
       pairs = sapply(c("tukey", "holm", "none"), compare, simplify = FALSE))
}

# The limits are where R's own band meets y, found within `bracket`.
calibration <- function(data, formula, x, y, bracket, at = NULL, weights = NULL, w = 1) {
  fit <- fitted_to(read(data), formula, weights)
  invert <- function(interval) sort(sapply(1:3, function(column) uniroot(function(value) {
    new <- data.frame(c(setNames(list(value), x), at))
    predict(fit, new, interval = interval, weights = w)[column] - y
  }, bracket, tol = 1e-14)$root))[c(2, 1, 3)]
  list(data = data, formula = formula, y = y, at = at, weights = weights, w = w,
       prediction = invert("prediction"), confidence = invert("confidence"))
}

standardized <- function(data, formula, weights = NULL) {
  fit <- fitted_to(read(data), formula, weights)
  columns <- cbind(model.response(model.frame(fit)), model.matrix(fit))
  w <- if (is.null(weights)) rep(1, nrow(columns)) else weights(fit)
  sd <- sqrt(diag(cov.wt(columns, w)$cov))
  table <- cbind(coef(fit), sqrt(diag(vcov(fit))), confint(fit)) * sd[-1] / sd[1]
  list(data = data, formula = formula, weights = weights,
       table = unname(table[rownames(table) != "(Intercept)", , drop = FALSE]))
}

correlations <- function(data, columns, method) {
  d <- read(data)
  test <- function(pair) {
    exact <- if (method == "spearman") FALSE
    found <- suppressWarnings(cor.test(d[[pair[1]]], d[[pair[2]]], method = method, exact = exact))
    unname(c(found$estimate, found$p.value, sum(complete.cases(d[pair]))))
  }
  list(data = data, columns = columns, method = method, tidy = t(combn(columns, 2, test)))
}

methods <- c("pearson", "spearman", "kendall")
reference <- list(
  means = list(
    means("warpbreaks", "breaks ~ wool * tension", "tension"),
    means("warpbreaks", "breaks ~ wool * tension", "tension", by = "wool"),
    means("warpbreaks", "log(breaks) ~ 0 + wool * tension", c("wool", "tension")),
    means("toothgrowth", "len ~ supp * factor(dose)", "supp", at = list(dose = c(1, 2))),
    means("toothgrowth", "len ~ supp * dose", "supp", "dose", at = list(dose = c(0.5, 1.5))),
    means("prestige", "prestige ~ type * log(income) + poly(education, 2)", "type"),
    means("duncan", "prestige ~ type * income", "type", weights = "education"),
    means("duncan", "prestige ~ type + offset(10 * log(income))", "type"),
    means("mtcars", "mpg ~ factor(cyl) * wt + factor(gear) + am", "cyl", at = list(wt = 3)),
    means("mtcars", "mpg ~ factor(cyl) * factor(gear)", "cyl"),
    means("mtcars", "mpg ~ factor(cyl) * factor(gear)", "cyl", by = "gear"),
    means("airquality", "Ozone ~ factor(Month) + Wind + I(Wind^2)", "Month"),
    means("warpbreaks", "breaks ~ wool * tension", "tension", by = "wool", cov = "HC3"),
    means("duncan", "prestige ~ type + income", "type", weights = "education", cov = "HC3")
  ),
  calibration = list(
    calibration("oxygen_purity", "purity ~ hydrocarbon", "hydrocarbon", 93, c(0, 3)),
    calibration("mtcars", "mpg ~ wt", "wt", 20, c(-5, 12), weights = "hp", w = 150),
    calibration("mtcars", "mpg ~ 0 + drat", "drat", 20, c(0, 12)),
    calibration("mtcars", "mpg ~ log(hp)", "hp", 12, c(10, 2000)),
    calibration("mtcars", "mpg ~ I(1 / disp)", "disp", 25, c(20, 2000), weights = "wt", w = 2),
    calibration("us_population", "population ~ poly(year, 2)", "year", 150, c(1850, 2050)),
    calibration("duncan", "prestige ~ type * income + offset(education / 4)", "income", 40,
                c(-100, 200), at = list(type = "bc", education = 30))
  ),
  standardized = list(
    standardized("mtcars", "mpg ~ wt + log(hp) + I(-2 * qsec) + factor(cyl)"),
    standardized("mtcars", "mpg ~ wt * hp + I(wt^2)", "disp"),
    standardized("mtcars", "mpg ~ 0 + wt + qsec"),
    standardized("mtcars", "mpg ~ wt + I(2 * wt) + hp", "qsec"),
    standardized("airquality", "log(Ozone) ~ poly(Temp, 2) + Solar.R", "Wind")
  ),
  correlations = c(
    lapply(methods, correlations, data = "airquality", columns = c("Ozone", "Solar.R", "Wind")),
    lapply(methods, correlations, data = "mtcars", columns = c("mpg", "cyl", "drat", "qsec")),
    lapply(methods, correlations, data = "fitness", columns = c("Age", "Oxygen", "RunTime")),
    lapply(methods, correlations, data = "plant_power", columns = c("power", "temperature"))
  )
)

json <- function(x) jsonlite::toJSON(x, digits = I(15), auto_unbox = TRUE, na = "null", null = "null")
section <- function(name) {
  paste0('"', name, '":[\n', paste(vapply(reference[[name]], json, ""), collapse = ",\n"), "]")
}
made_by <- paste0(R.version.string, ", emmeans ", packageVersion("emmeans"))
writeLines(c(paste0('{"made_by":', json(made_by), ","),
             paste(vapply(names(reference), section, ""), collapse = ",\n"), "}"),
           file.path("tests", "reference", "means.json"))
