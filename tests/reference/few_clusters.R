# Writes few_clusters.json: CR2 and CR3 by clubSandwich and estimatr, and Driscoll-Kraay by plm.
# From the root of the checkout, given a folder with Grunfeld.csv and Produc.csv (plm),
# ChickWeight.csv and mtcars.csv from Rdatasets:
#   Rscript tests/reference/few_clusters.R folder
suppressMessages({library(clubSandwich); library(estimatr); library(plm)})
read <- function(data) read.csv(file.path(commandArgs(TRUE)[1], paste0(data[2], ".csv")))

# Weights are precisions, so the model is that of the rows times their roots.
clustered <- function(data, ours, by, slopes, weights = NULL) {
  d <- read(data)
  formula <- as.formula(gsub("C(", "factor(", ours, fixed = TRUE))
  root <- if (is.null(weights)) 1 else sqrt(d[[weights]])
  X <- model.matrix(formula, d) * root
  y <- model.response(model.frame(formula, d)) * root
  fit <- lm(y ~ 0 + X)
  at <- match(slopes, colnames(X))
  V <- vcovCR(fit, d[[by]], "CR2")
  own <- coef_test(fit, V, coefs = at)
  joint <- Wald_test(fit, constrain_zero(at), V, test = "HTZ")
  other <- lm_robust(y ~ 0 + X, clusters = d[[by]])
  stopifnot(all.equal(own$SE, unname(other$std.error[at])), all.equal(own$df, unname(other$df[at])))
  # clubSandwich has no CR3 beside nested effects, so this leaves out each cluster in turn.
  without <- sapply(unique(d[[by]]), function(g) {
    kept <- d[[by]] != g
    lm.fit(X[kept, ], y[kept])$coefficients[at] - coef(fit)[at]
  })
  cr3 <- unname(sqrt(rowSums(without^2)))
  if (!grepl(by, ours)) stopifnot(all.equal(cr3, unname(sqrt(diag(vcovCR(fit, d[[by]], "CR3")))[at])))
  list(data = data, formula = ours, by = by, weights = weights, names = slopes, se = own$SE,
       df = own$df, p = own$p_Satt, joint = c(joint$Fstat, joint$df_denom, joint$p_val), cr3 = cr3)
}

# By default plm makes no small-sample correction.
lagged <- function(data, ours, unit, lags, model = "pooling", effect = "individual") {
  slopes <- as.formula(sub(" \\+ C\\(.*", "", ours))
  fit <- plm(slopes, read(data), index = c(unit, "year"), model = model, effect = effect)
  se <- sqrt(diag(vcovSCC(fit, maxlag = lags)))
  se <- se[names(se) != "(Intercept)"]
  list(data = data, formula = ours, lags = lags, names = names(se), uncorrected = unname(se))
}

instrumented <- function(ours, theirs) {
  d <- read(states)
  fit <- AER::ivreg(as.formula(theirs), data = d)
  own <- coef_test(fit, "CR2", cluster = d$region, coefs = 2:3)
  other <- iv_robust(as.formula(theirs), d, clusters = region)
  stopifnot(all.equal(own$SE, unname(other$std.error[2:3])), all.equal(own$df, unname(other$df[2:3])))
  list(formula = ours, names = names(coef(fit))[2:3], se = own$SE, df = own$df)
}

firms <- c("plm", "Grunfeld")
states <- c("plm", "Produc")
invest <- "inv ~ value + capital"
output <- "log(gsp) ~ log(emp) + unemp + log(pc)"
inputs <- c("log(emp)", "unemp", "log(pc)")
jsonlite::write_json(list(
  clustered = list(
    clustered(firms, invest, "firm", c("value", "capital")),
    clustered(firms, paste(invest, "+ C(firm)"), "firm", c("value", "capital")),
    clustered(firms, paste(invest, "+ C(firm) + C(year)"), "firm", c("value", "capital")),
    clustered(firms, invest, "firm", c("value", "capital"), "capital"),
    clustered(states, output, "region", inputs),
    clustered(states, paste(output, "+ state + C(year)"), "state", inputs),
    clustered(states, paste(output, "+ state + C(year)"), "state", inputs, "emp"),
    clustered(states, paste(output, "+ state"), "year", inputs),
    clustered(c("datasets", "ChickWeight"), "weight ~ Time + Diet", "Chick", c("Time", "Diet")),
    clustered(c("datasets", "mtcars"), "mpg ~ wt + hp", "carb", c("wt", "hp"))
  ),
  instrumented = list(
    instrumented("log(gsp) ~ unemp | log(emp) ~ log(pc) + log(hwy)",
                 "log(gsp) ~ unemp + log(emp) | unemp + log(pc) + log(hwy)"),
    instrumented("log(gsp) ~ unemp | state + year | log(emp) ~ log(pc)",
                 "log(gsp) ~ unemp + log(emp) + state + factor(year) | unemp + log(pc) + state + factor(year)")
  ),
  lagged = list(
    lagged(firms, invest, "firm", NULL),
    lagged(firms, paste(invest, "+ C(firm)"), "firm", 4, "within"),
    lagged(states, output, "state", 1),
    lagged(states, paste(output, "+ C(state) + C(year)"), "state", 3, "within", "twoways")
  )
), "tests/reference/few_clusters.json", digits = I(15), auto_unbox = TRUE, null = "null", pretty = TRUE)
