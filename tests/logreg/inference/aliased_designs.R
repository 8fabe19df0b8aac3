# R's tests, predictions and effects for random designs with empty cells and aliased columns.
# Usage: Rscript aliased_designs.R COUNT SEED FILE. aliased_designs.json has COUNT 12 and SEED 1.
arguments <- commandArgs(TRUE)
set.seed(as.integer(arguments[2]))

formulas <- c("g * h + x", "g + cell + b", "g + z + x + h", "g * b + h + I(2 * b)", "z + g * h + x + I(x + z)", "0 + cell + h + x")
kinds <- c("logit", "multinomial", "probit", "ordinal", "cloglog")

make_data <- function(classes) {
  cells <- expand.grid(g = letters[1:sample(3:4, 1)], h = c("u", "v"), stringsAsFactors = FALSE)
  cells <- cells[-sample(nrow(cells), sample(1:2, 1)), ]
  d <- cells[rep(seq_len(nrow(cells)), each = 8 * classes), ]
  d$b <- rep(0:1, each = classes, length.out = nrow(d))
  d$y <- rep(seq_len(classes) - 1, length.out = nrow(d))  # every class in every cell, so that nothing separates
  d$x <- round(2 * rnorm(nrow(d)) + d$y) / 2
  d$w <- sample(1:5, nrow(d), TRUE)
  d$b[d$g == sample(d$g, 1) & runif(1) < 0.6] <- 1
  d$z <- sample(c(0.5, 1.25, 2, 4.5))[match(d$g, letters)]
  d$cell <- paste0(d$g, d$h)
  d
}

# The deviance, the rank and a function that predicts, for a model matrix of any rank.
fit_matrix <- function(X, d, kind) {
  if (kind == "ordinal") X <- cbind(1, X)
  decomposition <- qr(X)
  kept <- sort(decomposition$pivot[seq_len(decomposition$rank)])
  Z <- X[, kept, drop = FALSE]
  if (kind == "multinomial") {
    fit <- nnet::multinom(factor(d$y) ~ 0 + Z, weights = d$w, reltol = 1e-15, maxit = 5000, trace = FALSE)
    at <- function(N) proportions(exp(cbind(0, N %*% t(coef(fit)))), 1)
  } else if (kind == "ordinal") {
    Z <- Z[, -1, drop = FALSE]
    fit <- ordinal::clm(factor(d$y) ~ Z, weights = d$w, gradTol = 1e-10)
    at <- function(N) t(apply(cbind(0, plogis(outer(-c(N[, -1] %*% fit$beta), fit$alpha, "+")), 1), 1, diff))
  } else {
    fit <- glm(d$y ~ 0 + Z, binomial(kind), weights = d$w, epsilon = 1e-15, maxit = 200)
    at <- function(N) outer(c(family(fit)$linkinv(N %*% coef(fit))), 0:1, function(p, k) ifelse(k, p, 1 - p))
  }
  predict <- function(N) {
    if (kind == "ordinal") N <- cbind(1, N)
    p <- at(N[, kept, drop = FALSE])
    p[colSums(abs(qr.resid(qr(t(X)), t(N)))) > 1e-7, ] <- NA  # outside the span of the fit's rows
    p
  }
  list(deviance = -2 * c(logLik(fit)), rank = length(kept) * (1 + (kind == "multinomial")), predict = predict)
}

design <- function(i) {
  kind <- kinds[(i - 1) %% length(kinds) + 1]
  text <- formulas[(i - 1) %% length(formulas) + 1]
  if (kind == "ordinal") text <- sub("0 + ", "", text, fixed = TRUE)
  d <- make_data(if (kind %in% c("multinomial", "ordinal")) 3 else 2)
  model <- terms(reformulate(text))
  used <- all.vars(model)
  levels <- lapply(Filter(is.character, d[used]), function(values) sort(unique(values)))
  matrix_of <- function(rows) model.matrix(model, model.frame(model, rows, xlev = levels))
  X <- matrix_of(d)
  full <- fit_matrix(X, d, kind)

  tests <- sapply(drop.scope(model), simplify = FALSE, function(term) {
    less <- fit_matrix(X[, attr(X, "assign") != match(term, labels(model)), drop = FALSE], d, kind)
    c(full$rank - less$rank, less$deviance - full$deviance)
  })
  new <- as.data.frame(lapply(d[used], sample, 6))
  new[1, ] <- d[sample(nrow(d), 1), used]
  mean_at <- function(name, value) {
    d[[name]] <- value
    colSums(full$predict(matrix_of(d)) * d$w) / sum(d$w)
  }
  effects <- list()
  for (name in used) {
    if (name %in% names(levels)) {
      for (level in levels[[name]][-1]) {
        effects[[sprintf("%s[%s]", name, level)]] <- mean_at(name, level) - mean_at(name, levels[[name]][1])
      }
    } else if (name == "b") {
      effects$b <- mean_at("b", 1) - mean_at("b", 0)
    } else {
      effects[[name]] <- (mean_at(name, d[[name]] + 1e-4) - mean_at(name, d[[name]] - 1e-4)) / 2e-4
    }
  }
  list(
    formula = paste("y ~", text), kind = kind, data = as.list(d[c("y", "w", used)]), deviance = full$deviance,
    drop1 = tests, new = as.list(new), predictions = unname(full$predict(matrix_of(new))), effects = lapply(effects, unname)
  )
}

designs <- lapply(seq_len(as.integer(arguments[1])), design)
lines <- sapply(designs, jsonlite::toJSON, auto_unbox = TRUE, digits = 8, na = "null")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), arguments[3])
