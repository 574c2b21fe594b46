# Writes inference.json: car's tests and sandwich's covariances on the textbook data. From the root
# of the checkout:
#   LC_COLLATE=C Rscript tests/reference/inference.R
stopifnot(identical(sort(c("a", "B")), c("B", "a")))
suppressMessages({library(car); library(sandwich); library(lmtest)})

# `cov` is a name, a list of clusters, or a number of lags.
case <- function(data, formula, weights = NA, cov = "classical", tests = list()) {
  list(data = data, formula = formula, weights = weights, cov = cov, tests = lapply(tests, I))
}
cars <- list("wt = -3", "2*hp - wt = 1", c("wt = hp", "qsec + 0.5*hp = 1"))
jobs <- list("income = education", c("income = 0.5", "education = 0.5"))
wind <- list("Wind = -3", c("Wind + Temp = 0", "Temp = 1"))

cases <- list(
  case("mtcars", "mpg ~ wt + hp + qsec", tests = cars),
  case("mtcars", "mpg ~ wt * hp + qsec", "disp", tests = cars),
  case("mtcars", "mpg ~ 0 + wt + hp + qsec", tests = cars),
  case("mtcars", "mpg ~ factor(cyl) * factor(am)"),
  case("mtcars", "mpg ~ factor(cyl) * factor(am) + wt", "hp"),
  case("mtcars", "mpg ~ factor(am) * factor(vs) * wt"),
  case("mtcars", "mpg ~ poly(hp, 2) * factor(am) + offset(qsec)"),
  case("duncan", "prestige ~ type * (income + education)", tests = jobs),
  case("toothgrowth", "len ~ supp * factor(dose)"),
  case("warpbreaks", "breaks ~ wool / tension"),
  # Empty cells
  case("mtcars", "mpg ~ factor(cyl) * factor(gear)"),
  case("mtcars", "mpg ~ wt + factor(cyl) * factor(carb)", "hp"),
  # Sandwiches
  case("mtcars", "mpg ~ factor(cyl) * factor(am) + wt", cov = "HC3"),
  case("duncan", "prestige ~ type * income + education", "education", "HC3", jobs),
  case("mtcars", "mpg ~ 0 + wt + hp + qsec", cov = "HC2", tests = cars),
  case("petersen_cl", "y ~ x", cov = list("firm"), tests = list("x = 1")),
  case("petersen_cl", "y ~ x", cov = list("year"), tests = list("x = 1")),
  case("petersen_cl", "y ~ x", cov = list("firm", "year"), tests = list("x = 1")),
  case("petersen_cl", "y ~ x + factor(year)", "year", list("firm"), list("x = 1")),
  case("petersen_cl", "y ~ x + I(x^2)", "firm", list("firm", "year"), list("x = 1")),
  case("airquality", "Ozone ~ Wind + Temp", cov = list("Day"), tests = wind),
  case("boston", "medv ~ lstat + rm", cov = list("rad", "nox"), tests = list("rm = -5*lstat")),
  case("nile", "flow ~ year", cov = 4, tests = list("year = -2")),
  case("nile", "flow ~ year", cov = 0),
  case("airquality", "Ozone ~ Wind * Temp", "Month", 7, wind)
)
for (cov in paste0("HC", 0:3)) for (weights in c(NA, "disp")) {
  cases <- c(cases, list(case("mtcars", "mpg ~ wt + hp + qsec", weights, cov, cars)))
}

reference <- function(case) {
  d <- read.csv(file.path("..", "shared", "data", "textbook", paste0(case$data, ".csv")))
  d <- d[complete.cases(d[all.vars(as.formula(case$formula))]), ]
  d$w <- if (is.na(case$weights)) 1 else d[[case$weights]]
  covariance <- function(fit) {
    if (is.list(case$cov)) vcovCL(fit, cluster = d[unlist(case$cov)], type = "HC1")
    else if (is.numeric(case$cov)) NeweyWest(fit, lag = case$cov, prewhite = FALSE, adjust = TRUE)
    else if (case$cov == "classical") vcov(fit, complete = FALSE)
    else vcovHC(fit, type = case$cov)
  }
  fit <- lm(as.formula(case$formula), d, weights = w)
  old <- options(contrasts = c("contr.sum", "contr.poly"))
  summed <- lm(as.formula(case$formula), d, weights = w)
  options(old)

  # car takes the residual df even for clusters, so p-values are made here from its statistics.
  df <- fit$df.residual
  if (is.list(case$cov)) df <- min(lengths(lapply(d[unlist(case$cov)], unique))) - 1
  with_p <- function(q, f) unname(cbind(q, f, pf(f, q, df, lower.tail = FALSE)))
  terms <- labels(terms(fit))
  is_classical <- identical(case$cov, "classical")
  table <- function(fit, type) {
    a <- suppressMessages(
      if (type == 1) anova(fit)
      else if (is_classical) Anova(fit, type = type)
      else Anova(fit, type = type, vcov. = covariance(fit))
    )[terms, ]
    list(tests = with_p(a$Df, a[[grep("^F", names(a))]]), sum_sq = I(c(a[["Sum Sq"]], numeric())))
  }
  anovas <- list(`2` = table(fit, 2))
  if (is_classical) anovas$`1` <- table(fit, 1)
  if (anyNA(coef(fit))) return(c(case, list(aliased = TRUE, anova = anovas)))
  anovas$`3` <- table(summed, 3)

  v <- covariance(fit)
  wald <- function(hypothesis) {
    result <- linearHypothesis(fit, unclass(hypothesis), vcov. = v)
    c(with_p(result$Df[2], result$F[2]))
  }
  x <- model.matrix(fit)[1:2, ]
  c(case, list(
    aliased = FALSE, anova = anovas, df = df,
    coefficients = unname(cbind(coeftest(fit, v, df = df)[, c(2, 4)], coefci(fit, vcov. = v, df = df))),
    last_covariances = I(unname(v[nrow(v), ])),
    overall = wald(diag(ncol(x))[colnames(x) != "(Intercept)", , drop = FALSE]),
    results = lapply(case$tests, wald),
    mean_se = unname(sqrt(diag(x %*% v %*% t(x)))), sigma = sigma(fit), t = qt(0.975, df)
  ))
}

json <- function(x) jsonlite::toJSON(x, digits = I(12), auto_unbox = TRUE, na = "null")
versions <- vapply(c("car", "sandwich"), function(p) paste(p, packageVersion(p)), "")
writeLines(c(
  paste0('{"made_by":', json(paste(c(R.version.string, versions), collapse = ", ")), ","),
  '"cases":[',
  paste(vapply(cases, function(case) json(reference(case)), ""), collapse = ",\n"),
  "]}"
), file.path("tests", "reference", "inference.json"))
