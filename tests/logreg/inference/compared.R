# R's values for the cases of compared.py, which runs this.
suppressMessages({library(marginaleffects); library(splines); library(survey); library(jsonlite)})
options(marginaleffects_safe = FALSE)
tight <- glm.control(1e-14, 200)

# glm's own covariance is from the expected information, which is the observed one for the logit alone.
observed <- function(m) {
  X <- model.matrix(m); f <- family(m)
  score <- function(eta) m$prior.weights * (m$y - f$linkinv(eta)) * f$mu.eta(eta) / f$variance(f$linkinv(eta))
  eta <- m$linear.predictors
  solve(crossprod(X, X * (score(eta - 1e-5) - score(eta + 1e-5)) / 2e-5))
}

# The model, its covariance and the type of prediction. The column `count` is each row's weight in an average.
fitted_to <- function(case, data) {
  formula <- as.formula(paste(case$formula, if (!is.null(case$offset)) "+ offset(o)"))
  family <- case$family %||% "binomial"; link <- case$link %||% "logit"; w <- if (is.null(case$weights)) NULL else data$w
  if (family == "multinomial") {
    m <- nnet::multinom(formula, data, Hess = TRUE, reltol = 1e-16, maxit = 2000, trace = FALSE)
    return(list(m = m, vcov = TRUE, type = "probs"))
  }
  if (family == "ordinal") {
    m <- do.call(ordinal::clm, list(formula, data = data, weights = data$count, link = link, control = list(gradTol = 1e-10)))
    return(list(m = m, vcov = TRUE, type = "prob"))
  }
  if (!is.null(case$sampling_weights)) {
    design <- svydesign(~site, strata = ~stratum, weights = ~s, data = data)
    fit <- function(start) do.call(svyglm, list(formula, design, family = quasibinomial(), control = tight, start = start))
    m <- fit(coef(fit(NULL)))
    return(list(m = m, vcov = vcov(m), type = "response", df = df.residual(m)))
  }
  fit <- function(start) do.call(glm, list(formula, quasibinomial(link), data, weights = w, control = tight, start = start))
  m <- fit(coef(fit(NULL)))
  V <- if (!is.null(case$cluster)) sandwich::vcovCL(m, data$site, type = "HC0") else
    if (isTRUE(case$robust) || family == "fractional") sandwich::sandwich(m) else observed(m)
  list(m = m, vcov = V, type = "response")
}

answer <- function(q, fit, data) {
  for (name in names(q$at)) data[[name]][] <- q$at[[name]]
  common <- list(fit$m, newdata = data, vcov = fit$vcov, wts = "count", df = fit$df %||% Inf, numderiv = list("fdcenter", eps = 1e-5))
  by <- q$by
  if (q$method == "margins") {
    found <- do.call(avg_predictions, c(common, list(type = fit$type, variables = q$variable, by = c(if (fit$type != "response") "group", by, q$variable))))
  } else if (q$method == "marginal_effects") {
    found <- do.call(avg_slopes, c(common, list(type = fit$type, variables = q$variables, by = by %||% TRUE, eps = 1e-4)))
  } else {
    variables <- if (is.null(q$values) && is.null(q$step)) q$variable else setNames(list(unlist(q$values) %||% q$step), q$variable)
    found <- do.call(avg_comparisons, c(common, list(
      variables = variables, by = by %||% TRUE, type = if (q$scale == "odds_ratio") "link" else fit$type,
      comparison = if (q$scale == "ratio") "lnratioavg" else "differenceavg")))
  }
  found <- as.data.frame(found)
  keys <- intersect(c("group", by, if (q$method == "margins") q$variable else "contrast"), names(found))
  if (length(keys)) found <- found[do.call(order, unname(found[keys])), ]
  list(estimate = I(found$estimate), se = I(found$std.error), upper = I(found$conf.high))
}

# The term g, and then g together with a restriction on b.
tests <- function(fit) {
  if (fit$type != "response") return(NULL)
  if (!is.null(fit$df)) term <- regTermTest(fit$m, ~g)
  joint <- function(...) car::linearHypothesis(fit$m, c("gb = 0", "gc = 0", ...), vcov. = fit$vcov, test = "Chisq")$Chisq[2]
  c(if (is.null(fit$df)) joint() else term$Ftest, joint("2 * b - (Intercept) = 0.5"), if (!is.null(fit$df)) term$p)
}

for (case in read_json(commandArgs(TRUE)[1])) {
  data <- transform(read.csv(case$file), g = factor(g), grade = factor(grade))
  data$count <- data[[case$weights %||% case$sampling_weights %||% if (startsWith(case$formula, "cbind")) "t" else ""]] %||% 1
  fit <- fitted_to(case, data)
  found <- list(seed = case$seed, answers = lapply(case$questions, answer, fit, data), tests = I(tests(fit) %||% numeric()))
  cat(toJSON(found, auto_unbox = TRUE, digits = I(9)), "\n", sep = "")
}
