# Writes residual_tests.json: R's tests of residuals on the textbook data. From the checkout's root:
#   LC_COLLATE=C Rscript tests/reference/residual_tests.R
suppressMessages(library(lmtest))

case <- function(data, formula, weights = NULL, order = NULL) {
  list(data = data, formula = formula, weights = weights, order = order)
}

cases <- list(
  case("mtcars", "mpg ~ wt + hp"),
  case("mtcars", "mpg ~ wt + hp", weights = "disp", order = "wt"),
  case("mtcars", "mpg ~ 0 + wt + qsec"),
  case("mtcars", "mpg ~ hp + I(2 * hp) + am + offset(wt)"),
  case("mtcars", "mpg ~ cyl + gear", weights = "wt"),
  case("duncan", "prestige ~ type + income", order = "income"),
  case("duncan", "prestige ~ 0 + type + income", weights = "education"),
  case("toothgrowth", "len ~ supp + dose"),
  case("stackloss", "stack.loss ~ Air.Flow + Water.Temp"),
  case("airquality", "Ozone ~ Wind + Temp"),
  case("lot_cost", "y ~ x"),
  case("boston", "nox ~ poly(dis, 3)"),
  case("father_son", "sheight ~ fheight")
)

pair <- function(test) unname(c(test$statistic, test$p.value))
independent <- function(x) { q <- qr(x); x[, q$pivot[seq_len(q$rank)], drop = FALSE] }
f_test <- function(small, large) {
  table <- anova(small, large)
  if (table$Df[2] > 0 && table$Res.Df[2] > 0) c(table$F[2], table$`Pr(>F)`[2], table$Df[2])
}

reference <- function(case) {
  d <- read.csv(file.path("..", "shared", "data", "textbook", paste0(case$data, ".csv")))
  d <- d[complete.cases(d[all.vars(as.formula(case$formula))]), ]
  if (!is.null(case$order)) d <- d[order(d[[case$order]]), ]
  rownames(d) <- NULL
  frame <- model.frame(as.formula(case$formula), d)
  x <- independent(model.matrix(terms(frame), frame))
  y <- model.response(frame) - (if (is.null(model.offset(frame))) 0 else model.offset(frame))
  w <- if (is.null(case$weights)) rep(1, nrow(d)) else d[[case$weights]]
  fit <- lm(y ~ 0 + x, weights = w)

  # lmtest refuses or ignores weights, or has its own use for them: it gets the transformed model.
  wx <- x * sqrt(w)
  wy <- y * sqrt(w)
  model <- wy ~ 0 + wx
  e <- resid(lm(model))
  z <- scale(independent(cbind(1, wx))[, -1, drop = FALSE])
  pairs <- which(upper.tri(diag(ncol(z)), diag = TRUE), arr.ind = TRUE)
  zz <- independent(cbind(1, z, z[, pairs[, 1]] * z[, pairs[, 2]]))[, -1]
  with_df <- function(test) c(pair(test), unname(test$parameter[1]))
  f <- fitted(fit)
  setting <- factor(apply(round(x, 9), 1, paste, collapse = " "))

  c(case, list(
    # Pan's algorithm, which dwtest uses for an exact p-value, fails on long series.
    durbin_watson = if (nrow(d) < 100) pair(dwtest(model, exact = TRUE, iterations = 1000)),
    breusch_godfrey = with_df(bgtest(model, order = 3)),
    acf = c(acf(e, plot = FALSE, demean = FALSE)$acf),
    shapiro_wilk = pair(shapiro.test(e)),
    breusch_pagan = with_df(bptest(model, ~z)),
    white = with_df(bptest(model, ~zz)),
    reset = if (is.null(case$weights)) with_df(resettest(y ~ 0 + x))
            else f_test(fit, lm(y ~ 0 + x + I(f^2) + I(f^3), weights = w)),
    lack_of_fit = f_test(fit, lm(y ~ setting, weights = w))
  ))
}

json <- function(x) jsonlite::toJSON(x, digits = I(13), auto_unbox = TRUE, null = "null")
writeLines(c(
  paste0('{"made_by":', json(paste(R.version.string, "lmtest", packageVersion("lmtest"))), ","),
  '"cases":[',
  paste(vapply(cases, function(case) json(reference(case)), ""), collapse = ",\n"),
  "]}"
), file.path("tests", "reference", "residual_tests.json"))
