# Writes gls.json: nlme's fits with autoregressive errors. Run it from this folder.
library(nlme)
lake <- data.frame(time = as.numeric(time(LakeHuron)), value = as.numeric(LakeHuron))
lake$w <- 1 + seq_len(98) %% 3
approval <- data.frame(time = seq_along(presidents), value = as.numeric(presidents))
air <- transform(airquality, time = seq_len(153))
ovary <- transform(as.data.frame(Ovary), step = ave(Time, Mare, FUN = seq_along))
# The default optimiser, nlminb, is not given msTol, and stops up to 3e-6 short of the maximum.
tight <- glsControl(opt = "optim", msTol = 1e-16, msMaxIter = 500)

one <- function(formula, data, form, p, method, ...) {
  start <- corARMA(c(0.3, rep(0, p - 1)), form = form, p = p)
  if (p == 1) start <- corAR1(0.3, form = form)
  rough <- gls(formula, data, start, method = method, na.action = na.omit, ...)
  start[] <- coef(rough$modelStruct$corStruct)
  fit <- gls(formula, data, start, method = method, na.action = na.omit, control = tight, ...)
  table <- summary(fit)$tTable
  list(
    coef = I(unname(table[, 1])), se = I(unname(table[, 2])), p = I(unname(table[, 4])),
    ar = I(unname(coef(fit$modelStruct$corStruct, unconstrained = FALSE))),
    sigma = fit$sigma, loglik = as.numeric(logLik(fit)), aic = AIC(fit),
    limits = if (p == 1) unname(intervals(fit)$corStruct[1, c(1, 3)]) else NA,
    normalized = head(as.numeric(residuals(fit, type = "normalized")), 12)
  )
}

found <- list()
for (method in c("REML", "ML")) for (p in 1:3) {
  key <- function(name) paste(name, p, tolower(method))
  found[[key("lake")]] <- one(value ~ time, lake, ~time, p, method)
  found[[key("weighted")]] <- one(value ~ time, lake, ~time, p, method, weights = ~ I(1 / w))
  found[[key("approval")]] <- one(value ~ 1, approval, ~time, p, method)
  found[[key("air")]] <- one(log(Ozone) ~ Wind + Temp, air, ~time, p, method)
  found[[key("ovary")]] <- one(follicles ~ Time + I(Time^2), ovary, ~ step | Mare, p, method)
}
ahead <- predict(arima(lake$value, c(2, 0, 0), xreg = lake$time - 1920, method = "ML",
                       optim.control = list(reltol = 1e-14)), 5, newxreg = 1973:1977 - 1920)
found$forecast <- list(fit = as.numeric(ahead$pred), se = as.numeric(ahead$se))
lines <- vapply(found, jsonlite::toJSON, "", digits = 10, auto_unbox = TRUE)
writeLines(c("{", paste0('"', names(lines), '": ', lines, collapse = ",\n"), "}"), "gls.json")
