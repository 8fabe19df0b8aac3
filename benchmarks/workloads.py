"""The benchmark's workloads, each with its target."""

from benchmarks import checks, comparisons, export, fitting, grouped, inference, likelihoods, limits, storage
from benchmarks.problems import Problem
from benchmarks.runner import Setting, Workload


def _tall(s: Setting) -> Problem:
    return s.laid_out(s.make.dense(1_000_000, 30))


def _firth(s: Setting) -> Problem:
    return s.laid_out(s.make.dense(4000, 25, positives=0.08))


def _wider_than_tall(s: Setting, n: int = 2000, p: int = 5000) -> Problem:
    return s.laid_out(s.make.wider_than_tall(n, p).lasso(0.2))


def _tall_lasso(s: Setting) -> Problem:
    return s.laid_out(s.make.dense(200_000, 100, 0.5, used=20).lasso(0.01))


def _text(s: Setting, n: int, p: int, count: int = 2, **penalty: float) -> Problem:
    return s.laid_out(s.make.text(n, p, count).but(**penalty))


def _intercepts(s: Setting, n: int, groups: int) -> grouped.Grouped:
    return grouped.draw(s.make, n, 10, [groups], "+ (1 | g)")


def _crossed(s: Setting) -> grouped.Grouped:
    return grouped.draw(s.make, 70_000, 5, [3000, 700], "+ (1 | g) + (1 | h)")


def _matched(s: Setting) -> grouped.Grouped:
    return grouped.draw(s.make, 200_000, 10, [20_000], "+ strata(g)")


WORKLOADS = [
    Workload("tiny", 3, lambda s: fitting.fit(s.laid_out(s.make.tiny()), "statsmodels")),
    Workload("small", 6, lambda s: fitting.fit(s.laid_out(s.make.dense(2000, 20, 0.5).but(alpha=1.0)))),
    Workload("tall", 8, lambda s: fitting.fit(_tall(s), "intelex")),
    Workload("messy", 6, lambda s: fitting.fit(s.laid_out(s.make.messy(500_000)))),
    Workload("messy-frame", 10, lambda s: fitting.fit(s.make.messy(500_000).laid_out("frame"))),
    Workload("wide", 10, lambda s: fitting.fit(s.laid_out(s.make.dense(50_000, 500, 0.9)))),
    Workload("predict-one", 5, lambda s: fitting.predict(s.laid_out(s.make.dense(2000, 30)), 1)),
    Workload("predict-one-frame", 5, lambda s: fitting.predict(s.make.dense(2000, 30).laid_out("frame"), 1)),
    Workload("predict-many", 3, lambda s: fitting.predict(_tall(s), 1_000_000)),
    Workload("formula", 5, lambda s: inference.formula(*s.make.factors(400_000, 10, (5, 40, 50)))),
    Workload("effects", 2, lambda s: comparisons.effects(s.make, 500_000)),
    Workload("bootstrap", 1, lambda s: checks.validate(s.laid_out(s.make.dense(20_000, 15, 0.5)), 200)),
    Workload("exported-row", 10, lambda s: export.one_row(s.make.dense(2000, 30))),
    Workload("firth", 2, lambda s: inference.firth(_firth(s))),
    Workload("firth-intervals", 4, lambda s: inference.profile_intervals(_firth(s), firth=True)),
    Workload(
        "multinomial",
        8,
        lambda s: fitting.fit(s.laid_out(s.make.multinomial(100_000, 30, 10).but(alpha=1.0)), "newton-cg"),
    ),
    Workload("probe", 5, lambda s: fitting.probe(s.make.embeddings(40_000, 768, 100))),
    Workload("probe-correlated", 5, lambda s: fitting.probe(s.make.embeddings(20_000, 512, 100, 1.0))),
    Workload("probe-10", 5, lambda s: fitting.probe(s.make.embeddings(40_000, 768, 10, 1.0))),
    Workload("probe-1000", 5, lambda s: fitting.probe(s.make.embeddings(20_000, 128, 1000, 1.0))),
    Workload("ordinal", 20, lambda s: inference.ordinal(s.laid_out(s.make.ordinal(50_000, 10, 5)))),
    Workload("negative-binomial", 10, lambda s: likelihoods.negative_binomial(s.make, 500_000, 20)),
    Workload("typed-logit", 1.5, lambda s: likelihoods.typed_logit(_tall(s))),
    Workload("sparse", 10, lambda s: fitting.fit(_text(s, 100_000, 100_000, alpha=0.1), "liblinear")),
    Workload("sparse-lasso", 5, lambda s: fitting.fit(_text(s, 50_000, 100_000, alpha=1, l1_ratio=1), "skglm")),
    Workload("sparse-multinomial", 2, lambda s: fitting.fit(_text(s, 20_000, 30_000, 10, alpha=0.1), "-cg")),
    Workload("dense-lasso", 3, lambda s: fitting.fit(_wider_than_tall(s), "skglm", s.folder)),
    Workload("tall-lasso", 2, lambda s: fitting.fit(_tall_lasso(s), "glum", s.folder)),
    Workload("path", 2.5, lambda s: fitting.path(_wider_than_tall(s), 100, s.folder)),
    Workload("small-path", 1.5, lambda s: fitting.path(_wider_than_tall(s, 500, 1000), 100, s.folder)),
    Workload("cv", 5, lambda s: fitting.cross_validate(s.laid_out(s.make.dense(60_000, 40, 0.5)))),
    Workload("intercepts", 6, lambda s: grouped.laplace(_intercepts(s, 200_000, 5000))),
    Workload("small-mixed", 2, lambda s: grouped.laplace(_intercepts(s, 2000, 300))),
    Workload("slopes", 5, lambda s: grouped.laplace(grouped.draw(s.make, 100_000, 5, [2000], "+ (1 + x0 | g)"))),
    Workload("crossed", 6, lambda s: grouped.laplace(_crossed(s))),
    Workload("absorbed", 4, lambda s: grouped.absorbed(grouped.draw(s.make, 1_000_000, 5, [50_000, 1000], "| g + h"))),
    Workload("conditional", 10, lambda s: grouped.conditional(_matched(s), s.folder)),
    Workload("quadrature", 1, lambda s: grouped.quadrature(_intercepts(s, 40_000, 4000))),
    Workload("lme4", 0, lambda s: grouped.against_lme4(_intercepts(s, 10_000, 250), s.folder)),
    Workload("csv", 3, lambda s: storage.csv_to_summary(s.make.dense(1_000_000, 10), s.folder)),
    Workload("csv-command", 3, lambda s: storage.command_fit(s.make.dense(1_000_000, 10), s.folder)),
    Workload("parquet", 1 / 3, lambda s: storage.streamed_parquet(s.make.dense(5_000_000, 30), s.folder)),
    Workload("dask", 7, lambda s: storage.on_dask(s.laid_out(s.make.dense(5_000_000, 30)), s.cleanup)),
    Workload("small-dask", 5, lambda s: storage.on_dask(s.laid_out(s.make.dense(2_000_000, 25)), s.cleanup)),
    Workload("start-fit", 1, lambda s: storage.start_up(s.make.tiny(), "fit")),
    Workload("start-estimator", 1, lambda s: storage.start_up(s.make.tiny(), "estimator")),
    Workload("compilation", 10, lambda s: limits.first_compilation(s.make.tiny(), s.folder)),
    Workload("deriving", 10, lambda s: likelihoods.deriving(s.folder, cached=False)),
    Workload("deriving-cached", 1, lambda s: likelihoods.deriving(s.folder, cached=True)),
    Workload("memory", 5, lambda s: limits.memory(_tall(s))),
    Workload("scaling", 11, lambda s: limits.scaling(s.laid_out(s.make.dense(3_000_000, 30)))),
]
