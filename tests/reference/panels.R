# Writes panels.json: clustered errors of models with fixed effects, by fixest. From the root of the
# checkout, given a folder with wagepan.csv (wooldridge) and Produc.csv (plm) from Rdatasets:
#   Rscript tests/reference/panels.R folder
suppressMessages(library(fixest))
setFixest_notes(FALSE)
read <- function(name) read.csv(file.path(commandArgs(TRUE)[1], paste0(name, ".csv")))

# `ours` is the same model as `theirs`. Each of two groupings has its own G / (G - 1), as in vcovCL.
case <- function(data, ours, theirs, by, years = NULL, weights = NULL) {
  d <- read(data[2])
  if (!is.null(years)) d <- d[d$year %in% years, ]
  w <- if (is.null(weights)) rep(1, nrow(d)) else d[[weights]]
  fit <- feols(as.formula(theirs), d, cluster = by, ssc = ssc(G.df = "conventional"),
               weights = w, fixef.tol = 1e-11, fixef.rm = "none")
  text <- function(x) paste0('["', paste(x, collapse = '", "'), '"]')
  numbers <- function(x) paste0("[", paste(sprintf("%.15g", x), collapse = ", "), "]")
  sprintf('{"data": %s, "formula": "%s", "by": %s, "years": %s, "weights": %s,\n "names": %s, "se": %s}',
          text(data), ours, text(by), numbers(years),
          if (is.null(weights)) "null" else dQuote(weights, FALSE), text(names(se(fit))), numbers(se(fit)))
}

men <- c("wooldridge", "wagepan")
states <- c("plm", "Produc")
both <- c("lwage ~ union + married + C(nr) + C(year)", "lwage ~ union + married | nr + year")
output <- "log(gsp) ~ log(emp) + unemp"
of <- function(ours, theirs, ...) case(states, paste(output, "+", ours), paste(output, "|", theirs), ...)
cases <- c(
  case(men, both[1], both[2], "nr", years = c(1980, 1987)),
  case(men, both[1], both[2], "nr"),
  case(men, both[1], both[2], "year"),
  case(men, both[1], both[2], c("nr", "year")),
  case(men, both[1], both[2], "educ"),
  case(men, both[1], both[2], "nr", weights = "hours"),
  case(men, "lwage ~ union + black + C(year)", "lwage ~ union + black | year", "nr"),
  of("state", "state", "state"),
  of("0 + state", "state", "state"),
  of("state + C(year)", "state + year", "region"),
  of("C(region) + C(year)", "region + year", "state"),
  # The regions add nothing to the states. Given both, fixest stops looking once it finds `region`.
  of("C(region) + state", "state", "region"),
  of("state + C(region):C(year)", "state + region^year", "region"),
  of("state + C(year)", "state + year", c("region", "year")),
  of("state * year", "state[year]", "state")
)
writeLines(c("[", paste(cases, collapse = ",\n"), "]"), "tests/reference/panels.json")
