# Fits the designs that designs.py lists, and writes a line of JSON for each. designs.py runs it.
suppressMessages({library(lme4); library(survival); library(fixest); library(jsonlite)})
setFixest_nthreads(1)
paths <- commandArgs(TRUE)

values <- function(fit, coef, covariance, ...) list(
  loglik = as.numeric(logLik(fit)), coef = unname(coef), se = unname(sqrt(diag(as.matrix(covariance)))), ...)

fit_one <- function(design) {
  d <- read.csv(design$path); formula <- as.formula(design$formula); family <- binomial(design$link)
  if (design$kind == "conditional") {
    fit <- clogit(formula, d, eps = 1e-12, toler.chol = 1e-14, iter.max = 100)
    return(values(fit, coef(fit), vcov(fit)))
  }
  if (design$kind == "absorbed") {  # fixest takes trials as single rows
    choices <- sum(lchoose(d$y + d$f, d$y))
    rows <- rbind(transform(d, y = 1)[rep(seq_len(nrow(d)), d$y), ], transform(d, y = 0)[rep(seq_len(nrow(d)), d$f), ])
    formula[[2]] <- quote(y)
    fit <- feglm(formula, rows, family, glm.tol = 1e-12, glm.iter = 200, fixef.tol = 1e-10, notes = FALSE)
    result <- values(fit, coef(fit), vcov(fit, "iid", ssc = ssc(K.adj = FALSE)), trials = nobs(fit))
    result$loglik <- result$loglik + choices
    return(result)
  }
  control <- glmerControl("bobyqa", tolPwrss = 1e-13, optCtrl = list(rhoend = 1e-8, maxfun = 1e4),
                          check.nobs.vs.nRE = "ignore", check.nobs.vs.nlev = "ignore", calc.derivs = TRUE)
  run <- function() glmer(formula, d, family, control = control, nAGQ = design$quadrature)
  fit <- tryCatch(run(), error = function(e) { control$tolPwrss <<- 1e-10; run() })
  terms <- subset(as.data.frame(VarCorr(fit)), is.na(var2))
  values(fit, fixef(fit), vcov(fit), sd = I(sort(terms$sdcor)), singular = isSingular(fit, 1e-3))
}

lines <- sapply(fromJSON(paths[1], simplifyVector = FALSE), function(design) {
  result <- tryCatch(suppressMessages(suppressWarnings(fit_one(design))), error = function(e) list(failed = conditionMessage(e)))
  toJSON(result, digits = I(11), auto_unbox = TRUE, na = "null")
})
writeLines(lines, paths[2])
