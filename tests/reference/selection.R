# Writes selection.json: R's step and leaps on fitness and mtcars. From the checkout's root:
#   Rscript tests/reference/selection.R
read <- function(name) {
  if (name == "mtcars") return(mtcars)
  read.csv(file.path("..", "shared", "data", "textbook", paste0(name, ".csv")))
}

steps <- function(name, formula, direction, criterion) {
  data <- read(name)
  full <- lm(as.formula(formula), data)
  least <- if (grepl("offset", formula)) . ~ offset(vs/10) else . ~ 1
  start <- if (direction == "forward") update(full, least) else full
  k <- if (criterion == "aic") 2 else log(nrow(data))
  path <- step(start, list(lower = ~1, upper = formula(full)), direction = direction, k = k,
               trace = 0)$anova
  list(data = name, formula = formula, direction = direction, criterion = criterion,
       moves = I(path$Step[-1]), df = I(path$`Resid. Df`), rss = I(path$`Resid. Dev`))
}

subsets <- function(name, formula) {
  found <- summary(leaps::regsubsets(as.formula(formula), read(name), nvmax = 50))
  terms <- apply(found$which[, -1], 1, function(row) paste(names(which(row)), collapse = " "))
  list(data = name, formula = formula, terms = unname(terms), rss = found$rss,
       adj_r2 = found$adjr2, cp = found$cp)
}

searches <- list()
for (model in list(
  c("fitness", "Oxygen ~ ."),
  c("mtcars", "mpg ~ ."),
  c("mtcars", "qsec ~ (mpg + disp + hp + drat + wt)^2"),
  c("mtcars", "log(mpg) ~ (factor(cyl) + wt + hp + am)^2 + qsec + drat + offset(vs/10)")
)) for (way in list(c("both", "aic"), c("both", "bic"), c("backward", "aic"), c("forward", "bic"))) {
  searches <- c(searches, list(steps(model[1], model[2], way[1], way[2])))
}
lines <- function(cases) {
  paste(vapply(cases, jsonlite::toJSON, "", digits = I(13), auto_unbox = TRUE), collapse = ",\n")
}
writeLines(
  paste0('{"made_by":"', R.version.string, '",\n"step":[\n', lines(searches), '],\n"leaps":[\n',
         lines(list(subsets("fitness", "Oxygen ~ ."), subsets("mtcars", "mpg ~ ."))), "]}"),
  file.path("tests", "reference", "selection.json")
)
