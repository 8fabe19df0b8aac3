"""From training rows in groups to a `GroupedFit`."""

from dataclasses import replace
from typing import Any

import numpy as np

from logreg.data.formula.groups import ABSORBED, CONDITIONAL, MIXED
from logreg.data.groups import Levels
from logreg.data.training import Training
from logreg.engine.groups.estimate import Marginal
from logreg.engine.groups.grouping import Factor, components
from logreg.families.theta import Places
from logreg.inference import sums
from logreg.inference.covariance import Covariance
from logreg.inference.estimability import Aliasing
from logreg.inference.groups.fit import GroupedFit, TrainingGroups, variance_of
from logreg.inference.groups.solving import randoms_of, solve_grouped
from logreg.inference.sandwich import clustered, meat_of, require_two_clusters, sandwich
from logreg.inference.scores import Scores
from logreg.inference.totals import totals
from logreg.model import null
from logreg.model.estimate import described, measures
from logreg.model.group_options import check_clusters, check_family, check_points
from logreg.model.groups.summary import notes_on
from logreg.model.options import Options
from logreg.model.standard_errors import expected_information
from logreg.rows.matrix import Matrix
from logreg.rows.threads import repeatable


def estimate_grouped(training: Training, options: Options) -> GroupedFit:
    rows, block, family, coding = training.groups, training.whole(), training.family, training.coding
    assert coding is not None
    check_family(rows.kind, family)
    randoms, intercept = randoms_of(rows), training.intercept and rows.kind == MIXED
    check_points(randoms, options.quadrature)
    clusters = check_clusters(rows, block, options)
    found: Any = solve_grouped(
        block, family, intercept, training.columns, rows, randoms, options.quadrature, coding.level_indicators
    )
    kept = np.ones(block.n_rows, bool) if rows.kind == MIXED else found.kept
    used = block.with_matrix(Matrix(block.n_rows, [], None))
    used = used if kept.all() else used.take(np.flatnonzero(kept))
    counts = used.reduce(totals, family, len(training.classes))
    own = {MIXED: _mixed, CONDITIONAL: _conditional, ABSORBED: _absorbed}[rows.kind](
        found, training, options, [_among(way, kept) for way in clusters]
    )
    shifts, is_mixed = own.pop("shifts", None), rows.kind == MIXED
    bare, constants = replace(training, rows=used, columns=[]), found.theta[: family.channels]
    if rows.kind == CONDITIONAL:
        null_loss = found.null_loss
    else:
        null_loss = null.null_loss(replace(bare, intercept=intercept or not is_mixed), counts, constants)
    trials = counts.class_counts.sum() if options.sampling_weights is None else counts.n_rows * bool(family.classes)
    aliased, free = found.aliasing.columns, np.ones(len(found.theta), bool)
    free[0], free[Places(family, block.n_columns).of_columns(aliased)] = intercept, False
    edges = found.edges if is_mixed else {}
    free[list(edges)] = False
    measured = measures(counts, found.loss, null_loss, null.saturated_loss(bare, counts, constants))
    notes = own.pop("notes", []) + notes_on(rows, found, training.columns, trials, own["sizes"])
    fields = described(training, options, notes) | measured
    fields.update(intercept=intercept, effects=[], parts=[], n_further=0, points=0, mean_variances=[])
    if clusters:
        fields.update(errors="cluster")
    return GroupedFit(
        **fields | own,
        kind=rows.kind,
        chose_points=options.quadrature is None and own.get("points", 0) > 1,
        seen=TrainingGroups(rows, kept, shifts, sums.total_loss(block, family, found.theta)),
        theta=found.theta,
        free=free,
        aliased=[training.columns[j] for j in aliased],
        aliasing=Aliasing.of(block, *found.aliasing) if is_mixed and len(aliased) else Aliasing.none(block.n_columns),
        edges={family.parameters[channel - 1].name: side for channel, side in edges.items()},
        alpha=0.0,
        l1_ratio=0.0,
        bounded=False,
        no_errors=None,
        history=np.array(found.history, float),
        n_iter=len(found.history),
        converged=True,
    )


def _among(clusters: Factor, kept: np.ndarray) -> Factor:
    """Only the clusters of the rows used count. The other rows join the first row used."""
    used = clusters.take(kept)[0]
    require_two_clusters(used.size)
    codes = np.full(len(kept), used.codes[0], np.int32)
    codes[kept] = used.codes
    return used._replace(codes=codes)


def _errors(found: Marginal, root: np.ndarray, clusters: list[Factor]) -> dict[str, Any]:
    if not clusters:
        return {"covariance": Covariance.of_root(root)}

    def products(ways: tuple[int, ...]) -> tuple[np.ndarray, int]:
        codes, size = clusters[ways[0]].codes, clusters[ways[0]].size
        for way in ways[1:]:
            codes = np.unique(codes * np.int64(clusters[way].size) + clusters[way].codes, return_inverse=True)[1]
            size = int(codes.max()) + 1
        scores = found.cluster_scores(codes, size)
        return np.einsum("cj,ck->jk", scores, scores), size

    return sandwich(clustered(products, len(clusters)), root)


def _mixed(found: Any, training: Training, options: Options, clusters: list[Factor]) -> dict[str, Any]:
    """The joint root is turned so that θ's own covariance takes only its first columns."""
    moves = [each.moves.reshape(-1, found.root.shape[1]) for each in found.effects]
    errors, rows = _errors(found, np.vstack([found.root, *moves]), clusters), training.groups
    joint, size = errors["covariance"], len(found.theta)
    free = np.flatnonzero(found.root.any(axis=1))
    with repeatable(joint.root):
        root = joint.root @ np.linalg.qr(joint.root[free].T, mode="complete")[0]
    rank, parts = min(len(free), root.shape[1]), np.split(root[size:], np.cumsum([len(each) for each in moves])[:-1])
    pairs = zip(found.effects, parts, strict=True)
    effects = [each._replace(moves=part.reshape(*each.root.shape, -1)) for each, part in pairs]
    variances = (variance_of([each], [z]) for each, z in zip(effects, rows.values, strict=True))
    return errors | {
        "groupings": rows.groupings,
        "sizes": [factor.size for factor in rows.factors],
        "covariance": Covariance(root[:size, :rank], joint.blind[:size, : len(free) - rank]),
        "effects": effects,
        "n_further": found.root.shape[1] - len(free),
        "points": found.points,
        "mean_variances": [float(np.average(each, weights=training.whole().weight)) for each in variances],
    }


def _conditional(found: Any, training: Training, options: Options, clusters: list[Factor]) -> dict[str, Any]:
    rows, block = training.groups, training.whole()
    levels = rows.groupings[0].levels  # of which one is enough to show the columns' types
    example = Levels(levels.columns, [values[-1:] for values in levels.values], np.zeros((len(levels.columns), 1), int))
    return {
        "groupings": [replace(rows.groupings[0], levels=example)],
        "sizes": [found.n_sets],
        **_errors(found, found.root, clusters),
        "shifts": found.log_odds
        - block.matrix.scores(found.theta[:1], found.theta[None, 1:], block.offset)[0, found.kept],
    }


def _absorbed(found: Any, training: Training, options: Options, clusters: list[Factor]) -> dict[str, Any]:
    factors, rank = found.factors, found.factors[0].size
    parts: list[np.ndarray] = []
    for at, factor in enumerate(factors[1:], 1):  # exact for two factors, and an upper bound for more
        linked = [components(each.codes, factor.codes, each.size, factor.size) for each in factors[:at]]
        rank += factor.size - max(np.count_nonzero(part == np.arange(len(part))) for part in linked)
        parts = parts or np.split(linked[0], [factors[0].size])
    pairs = zip(training.groups.groupings, found.present, strict=True)
    return {
        "groupings": [replace(each, levels=each.levels.among(present)) for each, present in pairs],
        "sizes": [factor.size for factor in factors],
        **_absorbed_errors(found, training, options, int(rank)),
        "effects": found.effects,
        "parts": parts,
        "n_further": int(rank),
    }


def _absorbed_errors(found: Any, training: Training, options: Options, n_effects: int) -> dict[str, Any]:
    rank, clustering = found.root.shape[1], training.clustering
    if options.errors == "model":
        return {"covariance": Covariance.of_root(found.root)}
    (whitened, root), unit = found.residualised(expected_information(training)), np.eye(1 + rank)[:, 1:]
    if clustering.drawn is not None and clustering.n_ways:
        # Effects within clusters cost no degree of freedom: those are counted between the clusters.
        first = range(1 + clustering.has_strata)
        ways = [clustering.keys(whitened, each) for each in (first, *((way,) for way in range(1, clustering.n_ways)))]
        nested = [factor for factor in found.factors if any(factor.lies_within(way) is not None for way in ways)]
        n_effects = max(n_effects - sum(factor.size - 1 for factor in nested), 1)
    meat = meat_of(Scores(whitened, training.family, np.zeros(1 + rank), unit, clustering))
    return sandwich(meat, root, rank + n_effects)
