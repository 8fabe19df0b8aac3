"""Results as lines of text, Markdown tables, JSON and a chart."""

import json
import os
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from benchmarks.contest import Outcome, Standing

AHEAD, SHORT, INK = "#2a6fbb", "#d1651e", "#333333"


class Measurement(NamedTuple):
    problem: str
    value: float
    unit: str


@dataclass(frozen=True)
class Result:
    """Holds one of an outcome, a measurement and an error."""

    name: str
    target: float
    outcome: Outcome | None = None
    measurement: Measurement | None = None
    error: str | None = None

    @property
    def verdict(self) -> str:
        if self.measurement:
            return "met" if self.measurement.value <= self.target else "MISSED"
        if not self.outcome:
            return "FAILED"
        if self.outcome.ours.status != "passed":
            return "INACCURATE"
        if not self.outcome.rival:
            return "no peer"
        return "met" if self.outcome.ratio >= self.target else "MISSED"

    def __str__(self) -> str:
        if found := self.measurement:
            return f"{self.name}: {found.value:,.2f} {found.unit} ({found.problem}), {self.verdict}"
        if not self.outcome:
            return f"{self.name}: {self.error}"
        reads = f" ({self.outcome.reads:.1f} reads of X)" if self.outcome.reads else ""
        line = f"{self.name}: {duration(self.outcome.ours.seconds)}{reads}"
        if not self.outcome.peers:
            return line
        peers = "".join(f"\n{'':12}{peer.name}: {_standing(peer)}" for peer in self.outcome.peers)
        return f"{line}, {_ratio(self.outcome)} for a target of {self.target:.2g}×, {self.verdict}{peers}"


def duration(seconds: float) -> str:
    factor, unit = (1e6, "µs") if seconds < 9.995e-4 else (1e3, "ms") if seconds < 0.9995 else (1, "s")
    return f"{seconds * factor:.3g} {unit}"


def _standing(standing: Standing) -> str:
    if standing.status == "cut off":
        return f"cut off at {duration(standing.seconds)}"
    if standing.status == "inaccurate":
        return f"inaccurate (off by {standing.gap:.0e})"
    if standing.status != "passed":
        return standing.status
    return duration(standing.seconds) + (f" (tol {standing.tolerance:.0e})" if standing.tolerance else "")


def _ratio(outcome: Outcome) -> str:
    if not outcome.rival:
        return ""
    return f"{'> ' * (outcome.rival.status != 'passed')}{outcome.ratio:.{1 if outcome.ratio >= 1 else 2}f}×"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows] if rows else []
    escaped = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in escaped)


def _contest_row(result: Result, outcome: Outcome) -> list[str]:
    rival = f"{outcome.rival.name}: {_standing(outcome.rival)}" if outcome.rival else ""
    reads = f"{outcome.reads:.1f}" if outcome.reads else ""
    ours = _standing(outcome.ours)
    return [result.name, outcome.problem, ours, reads, rival, _ratio(outcome), f"{result.target:.2g}×"]


def summary(results: Sequence[Result]) -> str:
    contests = [[*_contest_row(r, r.outcome), r.verdict] for r in results if r.outcome]
    measurements = [
        [r.name, m.problem, f"{m.value:,.2f} {m.unit}", f"{r.target:g}", r.verdict]
        for r in results
        if (m := r.measurement)
    ]
    failures = [[r.name, " ".join(r.error.split())] for r in results if r.error]
    tables = (
        _table(["Workload", "Problem", "logreg", "Reads of X", "Fastest peer", "Ratio", "Target", ""], contests),
        _table(["Measurement", "Problem", "Value", "Limit", ""], measurements),
        _table(["Failed", "Error"], failures),
    )
    return "\n".join(filter(None, tables))


def _all_peers(results: Sequence[Result]) -> str:
    rows = [[r.name, peer.name, _standing(peer)] for r in results if r.outcome for peer in r.outcome.peers]
    return _table(["Workload", "Peer", "Time"], rows)


def save(results: Sequence[Result], stem: Path, options: dict[str, Any]) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".md").write_text(f"{summary(results)}\n{_all_peers(results)}", encoding="utf-8")
    records = [asdict(r) | {"verdict": r.verdict, "ratio": r.outcome and r.outcome.ratio} for r in results]
    document = {
        "platform": platform.platform(),
        "cores": os.cpu_count(),
        "options": options,
        "results": records,
    }
    # Strict JSON has no NaN, so a first reading turns each into null.
    document = json.loads(json.dumps(document, default=str), parse_constant=lambda _: None)
    stem.with_suffix(".json").write_text(json.dumps(document, indent=1), encoding="utf-8")


def saved_times(file: str) -> dict[str, float]:
    """logreg's time for each contest of a run that `save` wrote."""
    records = json.loads(Path(file).read_text(encoding="utf-8"))["results"]
    return {record["name"]: record["outcome"]["ours"]["seconds"] for record in records if record["outcome"]}


def changes(results: Sequence[Result], before: dict[str, float]) -> str:
    """logreg's times beside earlier ones, the greatest slowdown first."""
    pairs = [(r.name, before[r.name], r.outcome.ours.seconds) for r in results if r.outcome and r.name in before]
    pairs.sort(key=lambda pair: pair[1] / pair[2])
    rows = [[name, duration(then), duration(now), f"{now / then:.2f}"] for name, then, now in pairs]
    return _table(["Workload", "Before", "Now", "Now ÷ before"], rows)


def chart(results: Sequence[Result], stem: Path) -> None:
    """The ratios, as PNG and SVG. A target below 1 marks a rival that is not the fastest peer."""
    shown = [(r, r.outcome) for r in results if r.outcome and r.outcome.rival and r.target >= 1]
    if not shown:
        return
    shown.sort(key=lambda pair: pair[1].ratio)
    ratios = np.array([outcome.ratio for _, outcome in shown])
    figure = Figure(figsize=(8, 1.1 + 0.28 * len(shown)), layout="constrained")
    ax = figure.subplots()
    colours = np.where(ratios >= 1, AHEAD, SHORT)
    ax.barh([result.name for result, _ in shown], ratios - 1, left=1, height=0.66, color=colours)
    for row, (_, outcome) in enumerate(shown):
        assert outcome.rival
        label = f"{_ratio(outcome)}  {outcome.rival.name.split(',')[0]}"
        place = (max(outcome.ratio, 1), row)
        ax.annotate(label, place, (4, 0), textcoords="offset points", va="center", fontsize=9, color=INK)
    ticks = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500]
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
    ax.set(xlim=(min(ratios.min(), 1), 5 * max(ratios.max(), 2)), ylim=(-0.6, len(shown) - 0.4))
    ax.set_title("How many times as fast as the fastest peer, to the same accuracy", loc="left", fontsize=11)
    ax.minorticks_off()
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    for suffix in (".png", ".svg"):
        figure.savefig(stem.with_suffix(suffix), dpi=130)
