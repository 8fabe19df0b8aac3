# R's values for the cases of sampled.py, which runs this.
suppressMessages({library(survey); library(sandwich); library(fixest); library(jsonlite)})
tight <- glm.control(1e-15, 200)

formula_of <- function(case) as.formula(sub("^k ", "cbind(k, t - k) ", case[["formula"]]))

design_of <- function(case, data) {
  options(survey.lonely.psu = case[["lonely_cluster"]] %||% "fail")
  strata <- if (!is.null(case[["sampling_strata"]])) ~stratum
  subset(svydesign(reformulate(case[["cluster"]] %||% "1"), strata = strata, weights = ~w, nest = TRUE, data = data), inside)
}

# svyglm's weights are from before its last step, so it is started again from the optimum.
survey_glm <- function(formula, design, link) {
  fit <- function(start) do.call(svyglm, list(formula, design, family = quasibinomial(link), control = tight, start = start))
  fit(coef(fit(coef(fit(NULL)))))
}

# survey has no multinomial model, and svyolr's Hessian is numerical. It is given each row's influence instead.
many_classes <- function(case, design) {
  design <- subset(design, !is.na(x) & w > 0)
  data <- transform(design$variables, w = w / mean(w), grade = factor(grade))
  X <- model.matrix(~ x + g, data)
  if (case[["family"]] == "multinomial") {
    m <- nnet::multinom(grade ~ x + g, data, weights = w, Hess = TRUE, reltol = 1e-16, maxit = 1000, trace = FALSE)
    left <- residuals(m)
    influence <- cbind(X * left[, 2], X * left[, 3]) %*% solve(m$Hessian)
  } else {
    m <- ordinal::clm(grade ~ x + g, data = data, weights = w, control = list(gradTol = 1e-10))
    k <- as.integer(data$grade); eta <- drop(X[, -1] %*% m$beta); cuts <- c(-Inf, m$alpha, Inf)
    high <- dlogis(cuts[k + 1] - eta); low <- dlogis(cuts[k] - eta)
    scores <- cbind((k == 1) * high - (k == 2) * low, (k == 2) * high - (k == 3) * low, X[, -1] * (low - high))
    influence <- ((scores / fitted(m)) %*% vcov(m))[, -(1:2)]
  }
  list(se = unname(SE(svytotal(influence / mean(design$variables$w), design))), df = degf(design) + 1 - ncol(X))
}

survey_values <- function(case, data) {
  design <- design_of(case, data)
  if (isTRUE(case[["family"]] %in% c("multinomial", "ordinal"))) return(many_classes(case, design))
  is_absorbed <- grepl("|", case[["formula"]], fixed = TRUE)
  m <- survey_glm(if (is_absorbed) y ~ x + z + g + factor(kind) else formula_of(case), design, case[["link"]])
  shown <- if (is_absorbed) 2:3 else TRUE
  list(se = unname(SE(m))[shown], df = m$df.residual, p = unname(coef(summary(m))[shown, 4]), lower = unname(confint(m)[shown, 1]))
}

ways_values <- function(case, data) {
  ways <- reformulate(case[["cluster"]])
  if (grepl("|", case[["formula"]], fixed = TRUE)) {
    m <- feglm(formula_of(case), data, binomial, glm.tol = 1e-12, fixef.tol = 1e-10, notes = FALSE)
    return(list(se = unname(sqrt(diag(vcov(m, ways, ssc = ssc(K.adj = FALSE, G.df = "conventional")))))))
  }
  m <- glm(formula_of(case), quasibinomial, data, control = tight)
  list(se = unname(sqrt(diag(vcovCL(m, data[case[["cluster"]]], type = "HC0", fix = TRUE)))))
}

pool_values <- function(case, data) {
  sets <- split(data, data$set)
  if (!is.null(case[["cluster"]])) {
    fits <- lapply(sets, function(set) survey_glm(formula_of(case), design_of(case, set), "logit"))
  } else {
    fits <- lapply(sets, function(set) glm(y ~ x + z + g, binomial, set, control = tight))
  }
  df <- fits[[1]]$df.residual
  pooled <- mice::pool(mice::as.mira(fits), dfcom = df)
  large <- mitools::MIcombine(fits)
  d1 <- function(df) mitml:::.D1(sapply(fits, coef)[4:5, ], sapply(fits, function(m) vcov(m)[4:5, 4:5], simplify = "array"), df)
  list(coef = pooled$pooled$estimate, se = sqrt(pooled$pooled$t), df = pooled$pooled$df, fmi = pooled$pooled$fmi,
       p = summary(pooled)$p.value, large_df = unname(large$df), f = drop(d1(df)$F), f_df = c(d1(df)$v, d1(NULL)$v))
}

for (path in list.files(commandArgs(TRUE)[1], "json$", full.names = TRUE)) {
  case <- fromJSON(path)
  data <- transform(read.csv(sub("json$", "csv", path)), inside = inside == "True")
  values <- suppressMessages(suppressWarnings(get(paste0(case[["kind"]], "_values"))(case, data)))
  cat(toJSON(c(seed = case[["seed"]], values), digits = I(9), auto_unbox = TRUE), "\n", sep = "")
}
