"""From training rows in groups to a `GroupedFit`."""

from dataclasses import replace
from typing import Any

import numpy as np

from logreg.data.formula.groups import ABSORBED, CONDITIONAL, MIXED
from logreg.data.groups import GroupedRows, Levels
from logreg.data.training import Training
from logreg.engine.groups.estimate import Marginal
from logreg.engine.groups.grouping import Factor, components
from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference import sums
from logreg.inference.covariance import Covariance
from logreg.inference.estimability import Aliasing
from logreg.inference.groups.fit import GroupedFit, Seen, variance_of
from logreg.inference.groups.solving import randoms_of, solve_grouped
from logreg.inference.sandwich import sandwich, with_meat
from logreg.inference.totals import totals
from logreg.model import null
from logreg.model.estimate import described, measures
from logreg.model.group_options import check_clusters, check_family, check_points
from logreg.model.groups.summary import notes_on
from logreg.model.options import Options
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix
from logreg.rows.threads import one_blas_thread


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
    clusters = None if clusters is None else _among(clusters, kept)
    own = {MIXED: _mixed, CONDITIONAL: _conditional, ABSORBED: _absorbed}[rows.kind](
        found, rows, family, block, options, clusters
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
    fields = described(training, options, notes_on(rows, found, training.columns, trials, own["sizes"])) | measured
    fields.update(intercept=intercept, effects=[], parts=[], n_further=0, points=0, mean_variances=[])
    if clusters is not None:
        fields.update(errors="cluster", n_clusters=clusters.size)
    return GroupedFit(
        **fields | own,
        kind=rows.kind,
        chose_points=options.quadrature is None and own.get("points", 0) > 1,
        seen=Seen(rows, kept, shifts, sums.total_loss(block, family, found.theta)),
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
    """Only the clusters of the rows used count. The other rows are put in any."""
    used, codes = clusters.take(kept)[0], np.zeros(len(kept), np.int32)
    if used.size < 2:
        raise ValueError("the rows used are all in one cluster; clustered errors need at least two clusters")
    codes[kept] = used.codes
    return used._replace(codes=codes)


def _covariance(found: Marginal, root: np.ndarray, clusters: Factor | None) -> Covariance:
    if clusters is None:
        return Covariance(root, root[:, :0])
    scores = found.cluster_scores(clusters.codes, clusters.size)
    return with_meat(np.einsum("cj,ck->jk", scores, scores), root, clusters.size)


def _mixed(
    found: Any, rows: GroupedRows, family: Family, block: Block, options: Options, clusters: Factor | None
) -> dict[str, Any]:
    """The joint root is turned so that θ's own covariance takes only its first columns."""
    moves = [each.moves.reshape(-1, found.root.shape[1]) for each in found.effects]
    joint, size = _covariance(found, np.vstack([found.root, *moves]), clusters), len(found.theta)
    free = np.flatnonzero(found.root.any(axis=1))
    with one_blas_thread():
        root = joint.root @ np.linalg.qr(joint.root[free].T, mode="complete")[0]
    rank, parts = min(len(free), root.shape[1]), np.split(root[size:], np.cumsum([len(each) for each in moves])[:-1])
    pairs = zip(found.effects, parts, strict=True)
    effects = [each._replace(moves=part.reshape(*each.root.shape, -1)) for each, part in pairs]
    variances = (variance_of([each], [z]) for each, z in zip(effects, rows.values, strict=True))
    return {
        "groupings": rows.groupings,
        "sizes": [factor.size for factor in rows.factors],
        "covariance": Covariance(root[:size, :rank], joint.blind[:size, : len(free) - rank]),
        "effects": effects,
        "n_further": found.root.shape[1] - len(free),
        "points": found.points,
        "mean_variances": [float(np.average(each, weights=block.weight)) for each in variances],
    }


def _conditional(
    found: Any, rows: GroupedRows, family: Family, block: Block, options: Options, clusters: Factor | None
) -> dict[str, Any]:
    levels = rows.groupings[0].levels  # of which one is enough to show the columns' types
    example = Levels(levels.columns, [values[-1:] for values in levels.values], np.zeros((len(levels.columns), 1), int))
    return {
        "groupings": [replace(rows.groupings[0], levels=example)],
        "sizes": [found.n_sets],
        "covariance": _covariance(found, found.root, clusters),
        "shifts": found.log_odds
        - block.matrix.scores(found.theta[:1], found.theta[None, 1:], block.offset)[0, found.kept],
    }


def _absorbed(
    found: Any, rows: GroupedRows, family: Family, block: Block, options: Options, clusters: Factor | None
) -> dict[str, Any]:
    covariance, rank = Covariance(found.root, found.root[:, :0]), found.root.shape[1]
    if options.errors != "model" and rank:
        whitened, unit = found.residualised(), np.eye(1 + rank)[:, 1:]
        whitened.cluster = clusters and clusters.codes[found.kept]
        sampled = options.sampling_weights is not None
        own = sandwich(whitened, family, np.zeros(1 + rank), unit, clusters and clusters.size, sampled)
        covariance = Covariance(*(np.einsum("jk,km->jm", found.root, part[1:]) for part in (own.root, own.blind)))
    factors, rank = found.factors, found.factors[0].size
    parts: list[np.ndarray] = []
    for at, factor in enumerate(factors[1:], 1):  # exact for two factors, and an upper bound for more
        linked = [components(each.codes, factor.codes, each.size, factor.size) for each in factors[:at]]
        rank += factor.size - max(np.count_nonzero(part == np.arange(len(part))) for part in linked)
        parts = parts or np.split(linked[0], [factors[0].size])
    pairs = zip(rows.groupings, found.present, strict=True)
    return {
        "groupings": [replace(each, levels=each.levels.among(present)) for each, present in pairs],
        "sizes": [factor.size for factor in factors],
        "covariance": covariance,
        "effects": found.effects,
        "parts": parts,
        "n_further": int(rank),
    }
