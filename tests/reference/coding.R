# Writes coding.json: R's model.matrix on a small generated table. From the root of the checkout:
#   LC_COLLATE=C Rscript tests/reference/coding.R
stopifnot(identical(sort(c("a", "B")), c("B", "a")))

set.seed(1)
d <- expand.grid(a = c("q", "p"), b = c("u", "W", "v"), c = c("k", "l", "m"),
                 stringsAsFactors = FALSE)[sample(18), ]
d$x <- sample(2:19)
d$z <- sample(-8:9)
d$y <- sample(18)
rownames(d) <- NULL

same <- c(
  # The intercept
  "~ 1", "~ x - 1", "~ -1 + x", "~ 0 + x + 1", "~ x + 1 - 1", "~ x - 1 - 0", "~ x + (z - 1)",
  "~ x - (z - 1)",
  # Order of terms, and of the parts within one
  "~ x:z + a + z", "~ b:a + a + b", "~ a:b:c + c:a + b", "~ z:x + x:z + x", "~ b * a",
  "~ a * b * c", "~ (a + b):(c + x)", "~ (a + b) * (b + x)", "~ c - c + a:c + c",
  # Removal
  "~ a * b - a", "~ a * b - b:a", "~ a * b * c - a:b", "~ a * b * c - a - b:c", "~ -a + a + b",
  "~ a + b + x - (a + x)", "~ a * b * x - a * b", "~ b * x - x",
  # Powers
  "~ (a + b + x)^2", "~ (a + b + c + x)^3 - a:b", "~ (a + b)^5", "~ (a:b + c + x)^2",
  "~ (a * x + b)^2", "~ (a + b)^2:x",
  # Nesting
  "~ a / b", "~ a / b / c", "~ (a + b) / c", "~ a / (b + x)", "~ a / (b * x)", "~ a * b / x",
  "~ a / b * x", "~ b %in% a", "~ a + b %in% a", "~ (b + x) %in% (a + c)", "~ a * b %in% c",
  "~ x %in% a:b",
  # Contrasts or indicators, when margins are absent
  "~ a:b", "~ b + a:b", "~ b:x", "~ x + b:x", "~ b + b:x", "~ a:b + a:c", "~ a:b + b:c + a:c",
  "~ a:x + b:x", "~ x:z + b:x", "~ a:b + a:b:x", "~ a + b + c + a:b:c",
  # The same without an intercept
  "~ 0 + b", "~ 0 + x + b + a", "~ 0 + a * b", "~ 0 + a:b", "~ 0 + x + b:x", "~ 0 + a:x + b",
  "~ 0 + x + a:x + b:x", "~ 0 + b / x", "~ 0 + x + z + x:z + b:x",
  # The dot
  "y ~ .", "y ~ . - b - 1", "y ~ .^2 - c:.", "y ~ a * .", "log(y) ~ . + I(x^2)",
  # Calls
  "~ b * poly(x, 2)", "~ poly(x, 2):b", "~ poly(x, 2, raw = TRUE):poly(z, 2, raw = TRUE)",
  "~ x:I(x^2) + I(x * z):a", "~ a * log(x) + offset(z)", "~ scale(x):a", "~ b * I(z > 0)"
)
# linreg's spelling, and R's.
translated <- c(
  "~ C(b, ref='v') * a" = "~ relevel(factor(b), 'v') * a",
  "~ C(b, contrast='sum') * C(c, contrast='helmert')" =
    "~ C(factor(b), contr.sum) * C(factor(c), contr.helmert)",
  "~ 0 + C(b, contrast='sum') * a" = "~ 0 + C(factor(b), contr.sum) * a",
  "~ a / C(c, contrast='helmert')" = "~ a / C(factor(c), contr.helmert)",
  "~ C(c, contrast='poly') * x" = "~ ordered(c) * x",
  "~ C(c, contrast='poly'):x" = "~ ordered(c):x",
  "~ x:C(z > 0)" = "~ x:factor(z > 0)",
  "~ quadratic(x, z) + a" = "~ x + z + I(x^2) + I(z^2) + x:z + a"
)

# A column is stored once, under R's name for it, however many formulas make it.
columns <- list()
names_of <- function(formula) {
  matrix <- model.matrix(as.formula(formula), d)
  for (name in colnames(matrix)) {
    values <- unname(matrix[, name]) + 0 # no negative zeros
    stopifnot(is.null(columns[[name]]) || identical(columns[[name]], values))
    columns[[name]] <<- values
  }
  colnames(matrix)
}

json <- function(x) jsonlite::toJSON(x, digits = I(15))
object <- function(key, x) {
  entries <- paste0(encodeString(names(x), quote = '"'), ":", vapply(x, json, ""))
  paste0('"', key, '":{\n', paste(entries, collapse = ",\n"), "}")
}
parts <- c(object("table", d), object("same", sapply(same, names_of, simplify = FALSE)),
           object("translated", lapply(translated, names_of)))
parts <- c(paste0('"made_by":"', R.version.string, '"'), parts, object("columns", columns))
writeLines(paste0("{", paste(parts, collapse = ",\n"), "}"),
           file.path("tests", "reference", "coding.json"))
