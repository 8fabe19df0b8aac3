# Fits generated cases with glmnet, for test_standardize.py: Rscript make.R [cases] [seed] [file]
library(glmnet)
given <- commandArgs(trailingOnly = TRUE)
settings <- replace(c("12", "1", "cases.json"), seq_along(given), given)
set.seed(as.integer(settings[2]))
glmnet.control(fdev = 0, devmax = 1, pmin = 1e-15, epsnr = 1e-13, mxitnr = 1000)

one_case <- function(i) {
  n <- 48
  g <- sample(rep(1:3, length.out = n))
  x <- cbind(round(rnorm(n, 50, 20)), round(rnorm(n), 1) / 100, rbinom(n, 1, 0.3) * rpois(n, 4), 7, g == 2, g == 3)
  eta <- (x[, 1] - 50) / 25 - 70 * x[, 2] + 0.7 * x[, 5]
  kind <- c("binomial", "trials", "multinomial", "probit")[i %% 4 + 1]
  maybe <- function(value, otherwise) if (runif(1) < 0.5) value else otherwise
  plain <- kind == "multinomial"
  case <- list(
    kind = kind, x = x, l1_ratio = c(1, 0, 0.4)[i %% 3 + 1],
    weights = maybe(sample(1:4, n, TRUE), rep(1, n)),
    trials = if (kind == "trials") sample(1:6, n, TRUE) else rep(1, n),
    offset = if (plain) rep(0, n) else maybe(round(rnorm(n) / 2, 1), rep(0, n)),
    factor = maybe(c(0, 2, 0.5, 1, 1.25, 1.25), rep(1, 6)),  # glmnet rescales these to sum to the number of columns
    limit = if (plain) 1e30 else maybe(0.3, 1e30),
    intercept = kind == "probit" || runif(1) < 0.75,
    lambda = c(0.08, 0.02, 0.005), fold = sample(rep(1:4, length.out = n))
  )
  case$y <- if (plain) findInterval(eta + rlogis(n), c(-0.5, 1)) else rbinom(n, case$trials, plogis(eta))
  found <- with(case, cv.glmnet(
    x, switch(kind, trials = cbind(trials - y, y), multinomial = factor(y), y),
    family = switch(kind, multinomial = "multinomial", probit = binomial("probit"), "binomial"),
    alpha = l1_ratio, lambda = lambda, weights = weights, offset = if (!plain) offset, penalty.factor = factor,
    lower.limits = -limit, upper.limits = limit, intercept = intercept, foldid = fold, thresh = 1e-20, maxit = 1e7
  ))
  coefs <- coef(found$glmnet.fit)
  case$coef <- if (plain) lapply(coefs, as.matrix) else list(as.matrix(coefs))
  names(case$coef) <- NULL
  c(case, list(deviance = found$cvm, error = found$cvsd))
}

cases <- lapply(seq_len(as.integer(settings[1])), one_case)
writeLines(jsonlite::toJSON(cases, digits = I(9), auto_unbox = TRUE), settings[3])
