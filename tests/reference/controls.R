# Writes controls.json: comparisons with a control, and Bonferroni's adjustment. From the root of
# the checkout:
#   LC_COLLATE=C Rscript tests/reference/controls.R
suppressMessages(library(emmeans))
read <- function(name) read.csv(file.path("..", "shared", "data", "textbook", paste0(name, ".csv")))
set.seed(1)

compare <- function(data, formula, factor, control, by = NULL, cov = NULL) {
  d <- read(data)
  fit <- lm(as.formula(formula), d[complete.cases(d[all.vars(as.formula(formula))]), ])
  v <- if (is.null(cov)) vcov(fit) else sandwich::vcovHC(fit, cov)
  m <- suppressMessages(emmeans(fit, factor, by = by, vcov. = v, data = d[names(resid(fit)), ]))
  versus <- contrast(m, "trt.vs.ctrl", ref = which(levels(m)[[factor]] == control))
  table <- function(x, adjust) {
    s <- summary(x, infer = TRUE, adjust = adjust)
    unname(as.matrix(s[c("estimate", "SE", "t.ratio", "p.value", "lower.CL", "upper.CL")]))
  }
  # emmeans's "dunnettx" is an approximation and its "mvt" has three digits, so mvtnorm is asked
  # for more.
  t <- summary(versus)$t.ratio
  family <- (seq_along(t) - 1) %/% (length(levels(m)[[factor]]) - 1)
  dunnett <- sapply(seq_along(t), function(i) {
    same <- family == family[i]
    q <- rep(abs(t[i]), sum(same))
    1 - mvtnorm::pmvt(-q, q, df = fit$df.residual, corr = cov2cor(vcov(versus)[same, same]),
                      algorithm = mvtnorm::GenzBretz(2e7, 1e-7))[1]
  })
  list(data = data, formula = formula, factor = factor, control = control, by = by, cov = cov,
       all_pairs = table(pairs(m), "bonferroni"), bonferroni = table(versus, "bonferroni"),
       holm = table(versus, "holm"), mvt = table(versus, "mvt"), dunnett = dunnett)
}

cases <- list(
  compare("warpbreaks", "breaks ~ wool * tension", "tension", "L", by = "wool"),
  compare("duncan", "prestige ~ type + income", "type", "wc", cov = "HC3"),
  compare("airquality", "Ozone ~ factor(Month)", "Month", 5),
  compare("airquality", "Ozone ~ factor(Month) + Temp", "Month", 6)
)
json <- function(x) jsonlite::toJSON(x, digits = I(15), auto_unbox = TRUE, null = "null")
made_by <- paste0(R.version.string, ", emmeans ", packageVersion("emmeans"))
writeLines(c(paste0('{"made_by":', json(made_by), ',"cases":['),
             paste(vapply(cases, json, ""), collapse = ",\n"), "]}"),
           file.path("tests", "reference", "controls.json"))
