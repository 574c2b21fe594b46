# Rscript aliasing.R writes aliasing.json: designs with terms that a factor determines.
library(jsonlite)
set.seed(1)
panel <- expand.grid(year = 1:4, id = 1:9)[-c(3, 14, 30), ]
panel <- transform(panel, x = round(rnorm(33), 2), y = round(rnorm(33), 2), male = id %% 2,
                   race = letters[1 + id %% 3], age = 20 + (7 * id) %% 11 + year)
trial <- data.frame(subj = rep(sprintf("s%02d", 1:12), each = 2), per = c("p1", "p2"),
                    seq = rep(c("AB", "BA"), each = 12), y = round(rnorm(24), 2))
trial$trt <- ifelse((trial$seq == "AB") == (trial$per == "p1"), "A", "B")
half <- expand.grid(A = c(-1, 1), B = c(-1, 1), C = c(-1, 1))
half <- transform(half[rep(1:8, length.out = 12), ], D = A * B * C,
                  y = round(rnorm(12), 2))

case <- function(formula, data, without) {
  with_factors <- function(text) as.formula(gsub("C(", "factor(", text, fixed = TRUE))
  fit <- lm(with_factors(formula), data)
  table <- anova(fit)
  list(formula = formula, data = data, fitted = unname(fitted(fit)), df = table$Df,
       sum_sq = table$`Sum Sq`,
       without = unname(coef(summary(lm(with_factors(without), data)))[, 1:2]))
}
write_json(list(
  case("y ~ male + x + C(id)", panel, "y ~ x + C(id)"),
  case("y ~ race + age + x + C(id) + C(year)", panel, "y ~ x + C(id) + C(year)"),
  case("y ~ seq/subj + per + trt", trial, "y ~ per + trt + subj"),
  case("y ~ A * B * C * D", half, "y ~ A + B + C + D + A:B + A:C + B:C")
), "aliasing.json", digits = NA, auto_unbox = TRUE, dataframe = "columns")
