# Writes curves.json: R's splines and polynomials on the textbook data. From the checkout's root:
#   Rscript tests/reference/curves.R
library(splines)
boston <- read.csv(file.path("..", "shared", "data", "textbook", "boston.csv"))
# The first and the last lie beyond the data.
new <- data.frame(dis = c(0.2, 1.5, 4, 11, 15), lstat = c(1, 5, 12, 30, 40), chas = c(0, 1, 0, 1, 0))

terms <- c(
  "bs(dis)", "bs(dis, df = 7)", "bs(dis, 4, degree = 1)", "bs(dis, knots = c(6, 3), degree = 2)",
  "bs(dis, knots = c(3, 3, 6))", "0 + bs(dis, df = 6, intercept = TRUE)",
  "bs(dis, df = 5, Boundary.knots = c(2, 9))", "bs(log(dis), df = 5) + lstat",
  "ns(dis)", "ns(dis, 2)", "ns(dis, 3)", "ns(dis, df = 4)", "ns(dis, df = 8)",
  "ns(dis, knots = 4, Boundary.knots = c(-1, 20))", "ns(dis, df = 4, Boundary.knots = c(2, 9))",
  "0 + ns(dis, df = 5, intercept = TRUE)", "ns(dis, 2) * chas", "ns(dis, 2) * ns(lstat, 2)",
  "poly(dis, lstat, degree = 3)", "poly(dis, lstat, degree = 2, raw = TRUE)",
  "poly(dis, lstat, log(dis), degree = 2)"
)

case <- function(right) {
  fit <- suppressWarnings(lm(as.formula(paste("nox ~", right)), boston))
  predicted <- suppressWarnings(predict(fit, new, se.fit = TRUE))
  values <- list(names = sub(".*\\)", "", names(coef(fit))), coef = coef(fit),
                 se = sqrt(diag(vcov(fit))), fit = predicted$fit, se_fit = predicted$se.fit)
  jsonlite::toJSON(lapply(values, unname), digits = I(13))
}
cases <- paste0('"', terms, '":', vapply(terms, case, ""), collapse = ",\n")
writeLines(paste0('{"made_by":"', R.version.string, '",\n"new":',
                  jsonlite::toJSON(as.list(new)), ',\n"cases":{\n', cases, "}}"),
           file.path("tests", "reference", "curves.json"))
