# Writes effects.json: the delta method, average treatment effects, and weighted and nested means.
# From the root of the checkout:
#   LC_COLLATE=C Rscript tests/reference/effects.R
suppressMessages(library(emmeans))
emm_options(msg.nesting = FALSE)

delta <- function(expression) {
  fit <- lm(mpg ~ wt + hp + am, mtcars)
  found <- function(v) unlist(car::deltaMethod(fit, expression, vcov. = v)[1:2], use.names = FALSE)
  list(expression = gsub("(Intercept)", "Intercept", expression, fixed = TRUE),
       classical = found(vcov(fit)), HC3 = found(sandwich::vcovHC(fit, "HC3")))
}

lin <- function(covariates, cov) {
  fit <- estimatr::lm_lin(mpg ~ am, as.formula(paste("~", covariates)), mtcars, se_type = cov)
  list(covariates = covariates, cov = cov,
       effect = unname(sapply(fit[c("coefficients", "std.error", "conf.low")], `[`, "am")))
}

# A crossover with 3 and 5 subjects in its sequences, and a few visits missed.
trial <- expand.grid(per = c("p1", "p2", "p3"), id = 1:8, stringsAsFactors = FALSE)
trial <- within(trial, {
  seq <- ifelse(id <= 3, "ABB", "BAA")
  trt <- substring(seq, match(per, c("p1", "p2", "p3")), match(per, c("p1", "p2", "p3")))
  subj <- paste0("s", id)
  seat <- paste0("n", ifelse(id <= 3, id, id - 3))
  site <- c("u", "v", "v", "w", "w", "x", "x", "x")[id]
  y <- round(10 + id %% 3 + (trt == "B") + sin(seq_along(id)^2), 2)
})[-c(3, 14, 24), ]
cars <- within(mtcars, {
  cyl <- paste0("c", cyl)
  am <- paste0("a", am)
  vs <- paste0("v", vs)
})[c("mpg", "cyl", "am", "vs", "wt")]
tables <- list(trial = trial, cars = cars)

means <- function(data, formula, factor, weights, at = NULL) {
  fit <- do.call(lm, list(as.formula(formula), tables[[data]]))
  m <- suppressMessages(emmeans(ref_grid(fit, at = as.list(at)), factor, weights = weights))
  list(data = data, formula = formula, factor = factor, weights = weights, at = at,
       means = unname(as.matrix(summary(m)[c("emmean", "SE")])))
}
both <- function(...) lapply(c("equal", "proportional"), function(w) means(..., weights = w))

reference <- list(
  made_by = paste0(R.version.string, ", emmeans ", packageVersion("emmeans")),
  tables = lapply(tables, as.list),
  delta = lapply(c("am / (Intercept)", "-wt / (2 * hp)", "exp(wt) - 1", "wt * hp + am^2",
                   "log(-wt) / sqrt(am)", "(wt + am) / (1 - hp)", "am^hp"), delta),
  lin = list(lin("wt + I(wt^2)", "HC2"), lin("log(hp) + factor(cyl)", "classical"),
             lin("wt * qsec", "HC1")),
  means = c(
    both("cars", "mpg ~ cyl * am + vs + wt", "am"),
    both("cars", "mpg ~ cyl + am * vs + wt", "cyl"),
    both("cars", "mpg ~ cyl * wt + am + vs", "am", at = list(cyl = c("c4", "c6"), wt = c(2, 3))),
    both("cars", "mpg ~ cyl + am + vs", "am", at = list(vs = "v1")),
    both("trial", "y ~ seq/subj + per + trt", "trt"),
    list(means("trial", "y ~ seq/subj + per + trt", "seq", "equal")),
    both("trial", "y ~ seq/seat + per + trt", "trt"),
    both("trial", "y ~ seq + subj + per + trt", "trt"),
    list(means("trial", "y ~ site/subj + per + trt", "site", "equal"))
  )
)
writeLines(jsonlite::toJSON(reference, digits = I(15), auto_unbox = TRUE, na = "null", null = "null"),
           file.path("tests", "reference", "effects.json"))
