# Writes one table in each format, and what haven reads from each. Run make_catalog.py first, in this folder.
library(haven)
set.seed(7)
n <- 60
pick <- function(...) sample(c(...), n, replace = TRUE)
plain <- data.frame(
  dose = round(rnorm(n), 3), ill = pick(1, 2), edu = pick(1, 2, 10, 10, 8, 9), age = pick(31, 45, 62, 90, 997, 999),
  site = pick("north", "North", "NA", "São", ""), day = as.Date("2024-02-27") + pick(0:3, NA),
  seen = as.POSIXct("1959-12-31 23:00:00", tz = "UTC") + pick(0, 3600, 7230), id = 123456789000 + 1:n
)
ill <- c(Yes = 1, No = 2)
edu <- c(Primary = 1, Secondary = 2, Degree = 10, Unused = 5)
tagged <- transform(plain,
  edu = ifelse(edu == 8, tagged_na("a"), ifelse(edu == 9, tagged_na("z"), edu)), age = ifelse(age > 900, tagged_na("b"), age)
)

stata <- tagged
stata$ill <- labelled(stata$ill, ill)
stata$edu <- labelled(stata$edu, c(edu, Refused = tagged_na("a")))
stata$age <- labelled(stata$age, c(`90 or older` = 90))
write_dta(stata, "study.dta")
write_dta(stata[c("ill", "dose", "edu", "age", "day")], "old.dta", version = 10)

spss <- plain
spss$ill <- labelled(spss$ill, ill)
spss$edu <- labelled_spss(spss$edu, c(edu, Refused = 8), na_values = c(8, 9))
spss$age <- labelled_spss(spss$age, c(`90 or older` = 90), na_range = c(900, Inf))
spss$sex <- labelled_spss(pick("m", "f", "x"), c(Woman = "f", Man = "m"), na_values = "x")
write_sav(spss, "study.sav")
write_sav(spss, "study.zsav", compress = "zsav")

sas <- transform(tagged, edu = ifelse(is.na(edu), tagged_na("A"), edu), age = ifelse(is.na(age), NA, age))
attr(sas$ill, "format.sas") <- "YESNO"
attr(sas$edu, "format.sas") <- "EDUF"
write_xpt(sas, "study.xpt")
suppressWarnings(write_sas(sas, "study.sas7bdat"))
system("gzip -9nf study.sas7bdat")

as_read <- function(column) {
  if (is.labelled(column) && all(na.omit(unclass(column)) %in% attr(column, "labels"))) {
    column <- droplevels(as_factor(zap_missing(column)))
    return(list(values = as.character(column), levels = levels(column)))
  }
  if (inherits(column, c("Date", "POSIXct"))) return(list(values = sub(" 00:00:00", "", format(column))))
  list(values = if (is.character(column)) as.vector(zap_empty(column)) else as.numeric(column))
}
tables <- list(
  study.dta = read_dta("study.dta"), old.dta = read_dta("old.dta"), study.sav = read_sav("study.sav"),
  study.zsav = read_sav("study.zsav"), study.sas7bdat.gz = read_sas("study.sas7bdat.gz", "formats.sas7bcat")
)
fit <- glm(ill ~ dose + edu + age, binomial, transform(zap_missing(tables$study.dta),
  ill = as_factor(ill), edu = droplevels(as_factor(edu)), age = as.numeric(age)
), control = list(epsilon = 1e-14))
jsonlite::write_json(
  list(tables = lapply(tables, lapply, as_read), coef = unname(coef(fit))), "read.json", digits = NA, na = "null"
)
system("gzip -9nf formats.sas7bcat")
