# Writes from_r.json: three small tables, and R's fits to them. Run it in this folder.
library(MASS); library(survival); library(pscl); library(betareg); library(sandwich); library(jsonlite)

one <- function(seed, n = 120) {
  set.seed(seed)
  d <- data.frame(x = round(rnorm(n), 2), z = round(rnorm(n), 2), g = sample(c("a", "b"), n, TRUE))
  eta <- 0.6 + 0.7 * d$x + 0.3 * (d$g == "b")
  d$count <- rnegbin(n, exp(eta), 2)
  d$inflated <- rpois(n, exp(eta)) * (runif(n) > plogis(-1 + d$z / 2))
  d$share <- pmin(pmax(round(rbeta(n, 8 * plogis(eta), 8 * plogis(-eta)), 3), 0.001), 0.999)
  d$portion <- rbinom(n, 4, d$share) / 4
  d$level <- pmax(round(eta + 1.5 * rnorm(n), 2), 0)
  d$censored <- d$level == 0

  tight <- glm.control(epsilon = 1e-13, maxit = 100)
  nb <- glm.nb(count ~ x + g, d, control = glm.control(epsilon = 1e-11, maxit = 100))
  zip <- zeroinfl(inflated ~ x + g | z, d, reltol = 1e-15)
  beta <- betareg(share ~ x + g | z, d)
  tobit <- survreg(Surv(level, !censored, type = "left") ~ x + g, d, dist = "gaussian",
                   control = survreg.control(rel.tolerance = 1e-13))
  share <- glm(portion ~ x + g, quasibinomial, d, control = tight)
  list(
    data = as.list(d),
    negative_binomial = list(coef = coef(nb), k = nb$theta, loglik = logLik(nb)[1], aic = AIC(nb),
                             deviance = nb$deviance, null_deviance = nb$null.deviance,
                             residuals = head(residuals(nb))),
    zero_inflated = list(coef = coef(zip), se = sqrt(diag(vcov(zip))), loglik = zip$loglik,
                         mean = head(predict(zip))),
    beta = list(coef = coef(beta), loglik = beta$loglik, mean = head(predict(beta))),
    tobit = list(coef = coef(tobit), sigma = tobit$scale, se = sqrt(diag(vcov(tobit))), loglik = tobit$loglik[2],
                 robust = sqrt(diag(sandwich(tobit))), residuals = head(residuals(tobit, "deviance"))),
    fractional = list(coef = coef(share), se = sqrt(diag(vcovHC(share, "HC0"))), deviance = share$deviance,
                      null_deviance = share$null.deviance, pearson = head(residuals(share, "pearson")),
                      residuals = head(residuals(share)), leverage = head(hatvalues(share)))
  )
}
writeLines(toJSON(lapply(1:3, one), digits = I(10), auto_unbox = TRUE), "from_r.json")
