# MM-estimates by robustbase's lmrob, run to convergence. From the root of the checkout:
#   Rscript tests/reference/mm.R > tests/reference/mm.json
library(robustbase)
control <- lmrob.control(
  nResample = 5000, k.max = 5000, max.it = 5000, maxit.scale = 5000,
  refine.tol = 1e-12, rel.tol = 1e-12, scale.tol = 1e-13
)
cases <- list(
  c("robustbase", "starsCYG", "log.light ~ log.Te"),
  c("robustbase", "hbk", "Y ~ X1 + X2 + X3"),
  c("robustbase", "wood", "y ~ x1 + x2 + x3 + x4 + x5"),
  c("robustbase", "coleman", "Y ~ salaryP + fatherWc + sstatus + teacherSc + motherLev"),
  c("robustbase", "telef", "Calls ~ Year"),
  c("robustbase", "salinity", "Y ~ X1 + X2 + X3"),
  c("robustbase", "aircraft", "Y ~ X1 + X2 + X3 + X4"),
  c("datasets", "stackloss", "stack.loss ~ Air.Flow + Water.Temp + Acid.Conc."),
  c("datasets", "iris", "Sepal.Length ~ Petal.Length * Species"),
  c("carData", "Duncan", "prestige ~ income + education + type"),
  c("carData", "Prestige", "prestige ~ income + education", "census")
)
results <- lapply(cases, function(case) {
  rows <- get(data(list = case[2], package = case[1]))
  rows$w <- if (is.na(case[4])) 1 else rows[[case[4]]]
  set.seed(1)
  fit <- lmrob(as.formula(case[3]), rows, weights = w, control = control)
  list(
    package = case[1], data = case[2], formula = case[3], weights = case[4],
    coef = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))), scale = fit$scale,
    robust_weights = round(unname(fit$rweights), 6)
  )
})
cat("[", paste(sapply(results, jsonlite::toJSON, digits = 12, auto_unbox = TRUE), collapse = ",\n"), "]\n", sep = "")
