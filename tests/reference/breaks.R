# Called by breaks.py: reads problems as JSON, and prints the breakpoints that `segmented` finds.
suppressMessages(library(segmented))

problems <- jsonlite::fromJSON(file("stdin"), simplifyDataFrame = FALSE)
found <- lapply(problems, function(problem) {
  d <- data.frame(x = problem$x, y = problem$y)
  set.seed(1)
  capture.output(fit <- try(
    suppressWarnings(segmented(lm(y ~ x, d), seg.Z = ~x, npsi = problem$count)), silent = TRUE
  ))
  if (inherits(fit, "segmented")) unname(fit$psi[, "Est."]) else numeric()
})
cat(jsonlite::toJSON(found, digits = NA))
