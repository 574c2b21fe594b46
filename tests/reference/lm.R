# Writes lm.json: what R's lm gives on the textbook data. From the root of the checkout:
#   LC_COLLATE=C Rscript tests/reference/lm.R
stopifnot(identical(sort(c("a", "B")), c("B", "a")))

# `r` is the formula in R's spelling, where that differs. In it, `d` is the fitted table.
case <- function(data, formula, r = formula, weights = NULL) {
  list(data = data, formula = formula, r = r, weights = weights)
}

cases <- list(
  # Operators
  case("mtcars", "mpg ~ 1"),
  case("mtcars", "mpg ~ wt + hp"),
  case("mtcars", "mpg ~ wt * hp * qsec - wt:hp:qsec"),
  case("mtcars", "mpg ~ wt:hp + qsec"),
  case("mtcars", "mpg ~ (wt + hp + drat)^2"),
  case("mtcars", "mpg ~ . - model"),
  case("mtcars", "mpg ~ factor(cyl) / wt"),
  case("stackloss", "stack.loss ~ ."),
  case("stackloss", "stack.loss ~ .^2 - Air.Flow:`Acid.Conc.`"),
  case("warpbreaks", "breaks ~ wool / tension"),
  case("warpbreaks", "breaks ~ tension + wool %in% tension"),
  # Factors
  case("warpbreaks", "breaks ~ wool * tension"),
  case("toothgrowth", "len ~ supp * dose"),
  case("toothgrowth", "len ~ supp:dose"),
  case("toothgrowth", "len ~ supp * C(dose)", "len ~ supp * factor(dose)"),
  case("duncan", "prestige ~ type * (income + education)"),
  case("petersen_cl", "y ~ x + factor(year)"),
  # No intercept
  case("mtcars", "mpg ~ 0 + wt + qsec"),
  case("father_son", "sheight ~ fheight - 1"),
  case("duncan", "prestige ~ 0 + income + type"),
  case("warpbreaks", "breaks ~ 0 + wool:tension"),
  case("toothgrowth", "len ~ supp:dose - 1"),
  # Aliasing
  case("warpbreaks", "breaks ~ wool:tension"),
  case("mtcars", "mpg ~ factor(cyl) * factor(gear)"),
  case("mtcars", "mpg ~ wt + hp + I(2 * wt - hp / 10) + qsec"),
  case("anscombe", "y1 ~ x1 + x2 + x4"),
  # Contrasts
  case("duncan", "prestige ~ C(type, ref='wc') * income",
       "prestige ~ relevel(factor(type), 'wc') * income"),
  case("mtcars", "mpg ~ C(cyl, ref=6) + wt", "mpg ~ relevel(factor(cyl), '6') + wt"),
  case("warpbreaks", "breaks ~ C(wool, contrast='sum') * C(tension, contrast='sum')",
       "breaks ~ C(factor(wool), contr.sum) * C(factor(tension), contr.sum)"),
  case("airquality", "Temp ~ C(Month, contrast='helmert') + Wind",
       "Temp ~ C(factor(Month), contr.helmert) + Wind"),
  case("toothgrowth", "len ~ C(dose, contrast='poly') * supp", "len ~ ordered(dose) * supp"),
  # Expressions
  case("cakes", "Y ~ X1 * X2 + I(X1^2) + I(X2^2)"),
  case("mtcars", "mpg ~ I(hp / wt) + I(1 / disp) + I(-qsec^2)"),
  case("nile", "flow ~ I(year >= 1899)"),
  case("mtcars", "mpg ~ wt * I(hp > 120) + I(am == 1 | gear != 3)"),
  case("duncan", "prestige ~ income + I(type == 'prof')"),
  case("lot_cost", "y ~ x + I((x - 200) * (x > 200))"),
  case("mtcars", "mpg ~ center(wt) * scale(hp)", "mpg ~ scale(wt, scale = FALSE) * scale(hp)"),
  case("mtcars", "mpg ~ wt + I((wt - mean(wt))^2 / sd(wt))",
       "mpg ~ wt + I((wt - mean(d$wt))^2 / sd(d$wt))"),
  case("boston", "medv ~ log(lstat) + sqrt(dis) + log1p(crim) + exp(nox) + abs(rm - 6)"),
  case("prestige", "prestige ~ log2(income) + log10(education)"),
  case("airquality", "Temp ~ sin(Day / 5) + np.cos(Month)", "Temp ~ sin(Day / 5) + cos(Month)"),
  # Offsets and transformed responses
  case("duncan", "prestige ~ income + offset(education)"),
  case("mtcars", "log(mpg) ~ hp + offset(-log(wt)) + offset(qsec / 100)"),
  case("mtcars", "mpg ~ 0 + wt + offset(2 * qsec)"),
  case("mtcars", "I(100 / mpg) ~ wt + hp"),
  case("warpbreaks", "sqrt(breaks) ~ ."),
  case("boston", "nox^-1.5 ~ dis + chas"),
  # Polynomials
  case("boston", "nox ~ poly(dis, 3)"),
  case("boston", "medv ~ poly(lstat, 4, raw = TRUE)"),
  case("us_population", "population ~ poly(year, 4)"),
  case("mtcars", "mpg ~ poly(wt, 2) * poly(log(hp), 2)"),
  case("toothgrowth", "len ~ poly(dose, 2) * supp"),
  case("duncan", "prestige ~ type / poly(income, 2, raw = TRUE)"),
  # Weights
  case("mtcars", "mpg ~ wt * factor(am)", weights = "disp"),
  case("mtcars", "mpg ~ 0 + wt + qsec", weights = "hp"),
  case("duncan", "prestige ~ 0 + type + poly(income, 2)", weights = "education"),
  case("duncan", "prestige ~ type + offset(income / 2)", weights = "education"),
  case("prestige", "prestige ~ education + log(income)", weights = "women"), # some are zero
  # Missing values
  case("airquality", "Ozone ~ ."),
  case("airquality", "log(Ozone) ~ poly(Temp, 2) + scale(Solar.R) + factor(Month)"),
  case("airquality", "Temp ~ Wind + Solar.R", weights = "Ozone"),
  case("prestige", "prestige ~ type * log(income) + education")
)

# Invented points inside the fitted ranges.
new_points <- list(
  airquality = data.frame(Ozone = c(20, 75), Solar.R = c(100, 255), Wind = c(12.5, 5.5),
                          Temp = c(66.5, 88), Month = c(5, 8), Day = c(9, 22)),
  anscombe = data.frame(x1 = c(5.5, 12.5), x2 = c(5.5, 12.5), x4 = c(9, 15)),
  boston = data.frame(nox = c(0.45, 0.7), dis = c(7.5, 1.8), lstat = c(5, 25), rm = c(7.1, 5.2),
                      crim = c(0.05, 12), chas = c(1, 0)),
  cakes = data.frame(X1 = c(34, 36.5), X2 = c(345, 358)),
  duncan = data.frame(type = c("wc", "bc"), income = c(50, 18), education = c(60, 25)),
  father_son = data.frame(fheight = c(62, 72.5)),
  lot_cost = data.frame(x = c(150, 275)),
  mtcars = data.frame(model = "Mazda RX4", cyl = c(4, 8), disp = c(110, 330), hp = c(85, 210),
                      drat = c(4, 3.1), wt = c(2.1, 4.2), qsec = c(19, 16.5), vs = c(1, 0),
                      am = c(1, 0), gear = c(4, 3), carb = c(1, 4)),
  nile = data.frame(year = c(1880.5, 1950.5)),
  petersen_cl = data.frame(x = c(-1.5, 0.75), year = c(1, 7)),
  prestige = data.frame(education = c(8, 14), income = c(3500, 12000), women = c(60, 5),
                        type = c("bc", "prof")),
  stackloss = data.frame(Air.Flow = c(55, 72), Water.Temp = c(19, 25), Acid.Conc. = c(80, 90)),
  toothgrowth = data.frame(supp = c("VC", "OJ"), dose = c(1, 2)),
  us_population = data.frame(year = c(1825, 1985)),
  warpbreaks = data.frame(wool = c("B", "A"), tension = c("M", "H"))
)

# A factor made inside a call would have only the new points' levels when predicting, so these
# two keep the levels of the fitted table.
remembered <- function(d) {
  factor <- function(x) base::factor(x, sort(unique(eval(substitute(x), d))))
  ordered <- function(x) base::ordered(x, sort(unique(eval(substitute(x), d))))
  environment()
}

reference <- function(case) {
  d <- read.csv(file.path("..", "shared", "data", "textbook", paste0(case$data, ".csv")))
  new <- new_points[[case$data]]
  # linreg learns poly() and scale() from the complete rows, and R from all that it is given.
  used <- c(all.vars(terms(as.formula(case$r), data = d)), case$weights)
  complete <- complete.cases(d[intersect(used, names(d))])
  d <- d[complete, ]
  scope <- remembered(d)
  scope$w <- if (!is.null(case$weights)) d[[case$weights]]
  formula <- as.formula(case$r, scope)
  fit <- eval(bquote(lm(.(formula), d, weights = w)), scope)
  s <- summary(fit)

  # R centres R² only for a written intercept, and leaves the offset in the fitted values.
  # Where that matters, compare with the null model that linreg documents.
  x <- model.matrix(fit)
  spans_constant <- qr(cbind(1, x))$rank == fit$rank
  if (is.null(fit$offset) && spans_constant == attr(terms(fit), "intercept")) {
    overall <- list(r2 = s$r.squared, adj_r2 = s$adj.r.squared, f = unname(s$fstatistic[1]))
  } else {
    y <- model.response(model.frame(fit)) - if (is.null(fit$offset)) 0 else fit$offset
    w <- scope$w
    null <- if (spans_constant) lm(y ~ 1, weights = w) else lm(y ~ 0, weights = w)
    overall <- list(r2 = 1 - deviance(fit) / deviance(null),
                    adj_r2 = 1 - (sigma(fit) / sigma(null))^2,
                    f = anova(null, lm(y ~ 0 + x, weights = w))$F[2])
  }
  df_model <- fit$rank - spans_constant
  if (is.null(overall$f)) overall$f <- NA
  overall$p_value <- pf(overall$f, df_model, fit$df.residual, lower.tail = FALSE)

  band <- function(interval, level) {
    w <- if (is.null(case$weights)) 1 else new[[case$weights]]
    # R warns of any rank-deficient fit, and of contrasts that it has already applied.
    unname(suppressWarnings(predict(fit, new, interval = interval, level = level, weights = w)))
  }
  table <- cbind(coef(s)[match(names(coef(fit)), rownames(coef(s))), , drop = FALSE], confint(fit))
  c(case[c("data", "formula", "r")], list(
    weights = if (is.null(case$weights)) NA else case$weights,
    incomplete = sum(!complete),
    names = I(names(coef(fit))),
    tidy = unname(table),
    counts = list(nobs = nobs(fit), df_model = df_model, df_resid = fit$df.residual),
    overall = c(overall, sigma = s$sigma, rss = deviance(fit)),
    likelihood = list(loglik = c(logLik(fit)), aic = AIC(fit), bic = BIC(fit)),
    confidence_95 = band("confidence", 0.95),
    prediction_90 = band("prediction", 0.90)
  ))
}

json <- function(x) jsonlite::toJSON(x, digits = I(15), auto_unbox = TRUE, na = "null",
                                     dataframe = "columns")
writeLines(c(
  paste0('{"made_by":', json(R.version.string), ","),
  paste0('"new_points":', json(new_points), ","),
  '"cases":[',
  paste(vapply(cases, function(case) json(reference(case)), ""), collapse = ",\n"),
  "]}"
), file.path("tests", "reference", "lm.json"))
