# Writes table.csv and formulas.json here: random formulas, each with what R's model matrix gives.
#   Rscript make.R [SEED] [COUNT]
# The residual sum of squares of the column `noise` identifies the span of the matrix, and `size` its coding.
library(splines)
given <- as.integer(commandArgs(TRUE))
set.seed(c(given, 1)[1])
count <- c(given[-1], 400)[1]
n <- 240
d <- data.frame(
  noise = round(rnorm(n), 2), u = round(rnorm(n), 2), v = round(runif(n, 0.5, 6), 1), m = sample(20:70, n, TRUE),
  visits = rpois(n, 2), dose = sample(c(5, 10, 20), n, TRUE), site = sample(c("north", "south", "west"), n, TRUE),
  arm = sample(c("A", "b"), n, TRUE), ok = runif(n) < 0.5, grade = sample(c("low", "mid", "top"), n, TRUE),
  lab = round(rexp(n), 1), habit = sample(c("no", "some", "yes"), n, TRUE), told = runif(n) < 0.5,
  day = format(as.Date("2023-01-01") + sample(700, n, TRUE))
)
for (name in c("lab", "habit", "told")) d[[name]][runif(n) < 0.12] <- NA
write.csv(d, "table.csv", row.names = FALSE, na = "", quote = FALSE)
d$grade <- ordered(d$grade, c("top", "low", "mid"))
d$day <- as.Date(d$day)

# Each <kind> is replaced by one of its rules, and by one of the first few once the text is deep enough.
rules <- list(
  column = c("u", "v", "m", "lab", "visits"),
  small = c("1", "2", "3", "0.5", "1.5", "2L"),
  text = c("site", "arm", "habit"),
  number = c("<column>", "<column>", "dose", "<number> + <number>", "<number> - <small>", "<number> * <number>", "<column> / <small>",
             "-<number>", "(<number>)", "<column>^2", "2^-v", "-u^2", "m %% 7", "m %/% 10", "lab %% 0.5", "<number> * <test>", "log(v)",
             "log(v, 2)", "log1p(lab)", "sqrt(abs(<number>))", "exp(-v)", "atan(<number>)", "round(<column>, 1)", "round(v / 2, 1)",
             "round(<number>)", "floor(<number>)", "ceiling(v)", "trunc(u)", "sign(u)", "pmin(<number>, <small>)", "pmax(u, lab, 0.5)",
             "pmax(lab, u, na.rm = TRUE)", "ifelse(<test>, <number>, <number>)", "ifelse(is.na(lab), 0, lab)", "ifelse(u > -1, v, NA)",
             "<column> - <statistic>", "as.numeric(<test>)", "as.integer(<number>)", "as.numeric(grade)", "as.integer(factor(<text>))",
             "as.numeric(as.character(factor(dose)))", "as.numeric(cut(<column>, 3))", "as.numeric(relevel(factor(site), 'west'))",
             "plogis(u)", "pnorm(u)", "v^(lab)", "visits^lab", "ok + told", "cut(v, 4, labels = FALSE)"),
  statistic = c("mean(<column>, na.rm = TRUE)", "median(<column>, na.rm = TRUE)", "sd(u)", "var(v)", "min(v)", "max(m)", "IQR(m)",
                "quantile(<column>, 0.3, na.rm = TRUE)"),
  test = c("ok", "told", "<column> > <small>", "<number> <= <small>", "<column> >= <statistic>", "visits == 2", "visits != '1'",
           "site == 'west'", "habit != 'no'", "!<test>", "<test> & <test>", "<test> | <test>", "(<test>)", "xor(<test>, told)",
           "visits %in% 1:2", "visits %in% c(0, 3)", "habit %in% c('no', 'yes')", "lab %in% c(0.1, 0.2, NA)", "is.na(lab)",
           "is.na(habit)", "grade > 'top'", "grade <= 'low'", "factor(dose) == 10", "day > '2023-09-01'", "told == TRUE",
           "day <= as.Date('2024-02-01')", "ordered(dose) >= 10", "as.logical(visits)", "ifelse(ok, told, FALSE)", "visits %in% -1:1"),
  factor = c("<text>", "<text>", "grade", "factor(dose)", "as.factor(pmin(visits, 3))", "factor(<test>)", "ordered(dose)",
             "cut(<column>, 3)", "cut(m, c(20, 40, 70))", "cut(m, c(20, 45, 70), include.lowest = TRUE, right = FALSE)",
             "cut(u, c(-Inf, 0, Inf), labels = c('lo', 'hi'))", "cut(v, quantile(v), include.lowest = TRUE)", "cut(m, seq(10, 70, by = 20))",
             "cut(lab, quantile(lab, 0:3 / 3, na.rm = TRUE))", "cut(m, c(min(m), median(m), max(m)))", "relevel(factor(site), ref = 2)",
             "relevel(factor(dose), ref = '20')", "factor(site, levels = c('west', 'north'))", "factor(dose, labels = c('s', 'l', 'l'))",
             "factor(habit, c('yes', 'no', 'some'), c('a', 'b', 'c'))", "interaction(arm, <test>)", "interaction(arm, habit, drop = TRUE)",
             "ifelse(is.na(habit), 'unknown', habit)", "ifelse(<test>, 'y', 'n')", "as.character(dose)", "droplevels(grade)",
             "C(factor(<text>), sum)", "C(factor(dose), contr.helmert)", "C(factor(site), poly)", "C(grade, contr.sum)",
             "C(factor(site), contr.treatment(3, base = 2))", "C(factor(site), contr.SAS)", "C(grade, treatment)"),
  basis = c("poly(u, 2)", "stats::poly(m, 3)", "poly(lab, 2, raw = TRUE)", "scale(<column>)", "scale(v, center = FALSE)",
            "scale(lab, scale = FALSE)", "ns(<column>, df = 3)", "splines::ns(v, 2)", "bs(<column>, df = 4)", "ns(visits, df = 5)",
            "splines::bs(m, degree = 1, knots = c(35, 50))", "ns(u, knots = quantile(u, c(0.3, 0.6)), Boundary.knots = range(u))",
            "ns(m, df = 2, Boundary.knots = c(25, 60))", "bs(v, df = 3, degree = 2, intercept = TRUE)", "ns(log(v), df = 2)"),
  variable = c("<column>", "<factor>", "<text>", "<factor>", "I(<number>)", "I(<number>)", "I(<test>)", "<basis>", "ok", "told", "(m > 40)"),
  terms = c("<variable>", "<variable>", "<variable>", "<terms> + <terms>", "<terms> + <terms>", "<terms> + <terms>", "<terms> * <terms>",
            "<terms>:<terms>", "<terms>:<terms>", "<terms> / <terms>", "<terms> %in% <terms>", "(<terms> + <terms>)", "(<terms> + <terms>)^2",
            "(<terms> + <terms> + <variable>)^3", "(<terms> - 1)", "(0 + <terms>)", "(1 + <terms>)", "(-1 + <terms>)", "(<terms> - 0)",
            "(<terms> - (u - 1))", "<terms> - u:v", "(u * v * site - u:v:site)")
)
expand <- function(kind, depth) {
  choices <- rules[[kind]]
  text <- sample(if (depth > 0 || !kind %in% c("number", "test", "terms")) choices else choices[1:3], 1)
  while (length(found <- regmatches(text, regexpr("<[a-z]+>", text)))) {
    inner <- substr(found, 2, nchar(found) - 1)
    text <- sub(found, expand(inner, if (kind == "variable") 2 else depth - 1), text, fixed = TRUE)
  }
  text
}

judge <- function(text) {
  frame <- model.frame(as.formula(text), d, drop.unused.levels = TRUE)
  layout <- attr(frame, "terms")
  x <- model.matrix(layout, frame)
  used <- rowSums(attr(layout, "factors")) > 0
  used[c(1, attr(layout, "offset"))] <- TRUE
  # R drops rows even for a variable that no term uses, and gives a logical that never varies two levels.
  is_constant <- vapply(frame, function(value) is.logical(value) && length(unique(value)) < 2, NA)
  if (!all(used) || any(is_constant) || ncol(x) > 60 || nrow(x) < 100) return(NULL)
  spread <- svd(scale(x[, colSums(x^2) > 0, drop = FALSE], center = FALSE))$d
  if (any(spread / spread[1] > 1e-13 & spread / spread[1] < 1e-6)) return(NULL)  # the rank is a matter of opinion
  fit <- lm.fit(x, frame$noise, offset = model.offset(frame), tol = 1e-9)
  has_polynomials <- any(vapply(frame, function(value) is.ordered(value) && is.null(attr(value, "contrasts")), NA))
  list(rows = nrow(x), columns = ncol(x), rank = fit$rank, residual = sum(fit$residuals^2),
       size = if (has_polynomials) NA else sum(frame$noise^2 * x^2))
}

cases <- list()
while (length(cases) < count) {
  text <- paste("noise ~", expand("terms", sample(2, 1)), if (runif(1) < 0.05) "+ offset(lab / 2)" else "")
  cases[[trimws(text)]] <- tryCatch(judge(text), warning = function(w) NULL, error = function(e) NULL)
}
lines <- vapply(cases, function(case) jsonlite::toJSON(unname(case), digits = I(12), auto_unbox = TRUE, na = "null"), "")
writeLines(c("{", paste0('"', names(cases), '": ', lines, c(rep(",", count - 1), "")), "}"), "formulas.json")
