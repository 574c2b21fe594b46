# Writes serial.json: Wooldridge's test of balanced panels, by plm. From the root of the checkout:
#   Rscript tests/reference/serial.R
suppressMessages(library(plm))
data(Produc, Grunfeld)

case <- function(data, slopes, unit, effect) {
  fit <- plm(as.formula(slopes), get(data), index = c(unit, "year"), effect = effect)
  list(data = data, unit = unit, statistic = unname(pwartest(fit)$statistic),
       formula = paste(slopes, "|", unit, if (effect == "twoways") "+ year"))
}
cases <- list(
  case("Produc", "log(gsp) ~ log(emp) + unemp", "state", "individual"),
  case("Produc", "log(gsp) ~ log(emp) + unemp", "state", "twoways"),
  case("Grunfeld", "inv ~ value + capital", "firm", "individual"),
  case("Grunfeld", "inv ~ value + capital", "firm", "twoways")
)
jsonlite::write_json(cases, "tests/reference/serial.json", auto_unbox = TRUE, digits = 14)
