# R's values for the studies that conftest.py writes to a folder. Run that file as a script.
arguments <- commandArgs(TRUE)
tight <- glm.control(epsilon = 1e-15, maxit = 100)
tied <- function(p) signif(p, 11)  # equal rows can get predictions that differ in their last bit

values <- function(file) {
  d <- read.csv(file, stringsAsFactors = TRUE)
  link <- as.character(d$link[1])
  fit <- function(formula, data = d, ...) glm(formula, binomial(link), data, control = tight, ...)

  first <- seq_len(nrow(d)) <= 150
  p <- tied(predict(fit(y ~ x + u + g, d[first, ]), d[!first, ], type = "response"))
  y <- d$y[!first]
  line <- glm(y ~ qlogis(p), binomial, control = tight)
  shift <- glm(y ~ offset(qlogis(p)), binomial, control = tight)

  m <- fit(y ~ x + u + g)
  group <- cut(tied(fitted(m)), unique(tied(quantile(tied(fitted(m)), 0:10 / 10))), include.lowest = TRUE)
  observed <- rowsum(cbind(1 - d$y, d$y), group)
  expected <- rowsum(cbind(1 - fitted(m), fitted(m)), group)
  counts <- fit(cbind(k, t - k) ~ x + u + g)

  d$grade <- factor(d$grade, ordered = TRUE)
  d$u <- (d$u - 50) / 10
  ordered <- eval(bquote(ordinal::clm(grade ~ x + u + g, data = .(d), link = .(link))))
  test <- suppressWarnings(ordinal::nominal_test(ordered))

  list(auc = as.numeric(pROC::ci.auc(pROC::roc(y, p, direction = "<", quiet = TRUE))),
       line = unname(rev(coef(line))), slope_limits = unname(confint.default(line)[2, ]),
       in_the_large = unname(c(coef(shift), confint.default(shift))),
       hosmer_lemeshow = sum((observed - expected)^2 / expected),
       dispersion = sum(residuals(counts, "pearson")^2) / counts$df.residual,
       gvif = unname(suppressMessages(car::vif(glm(y ~ x * g + u, binomial, read.csv(file), control = tight)))[, 1]),
       proportional_odds = test$LRT[-1], proportional_odds_df = test$Df[-1])
}

optimism <- function(file) {
  set.seed(1)
  table <- rms::validate(rms::lrm(y ~ x + u + g, read.csv(file)[1:150, ], x = TRUE, y = TRUE), B = 2000)
  corrected <- table[, "index.corrected"]
  list(auc = corrected[["Dxy"]] / 2 + 0.5, calibration_slope = corrected[["Slope"]],
       calibration_intercept = corrected[["Intercept"]], brier = corrected[["B"]])
}

files <- list.files(arguments[1], full.names = TRUE)
names(files) <- sub(".csv", "", basename(files))
jsonlite::write_json(list(studies = lapply(files, values), corrected = optimism(files[1])), arguments[2],
                     digits = I(10), auto_unbox = TRUE, na = "null")
