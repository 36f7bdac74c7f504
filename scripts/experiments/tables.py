"""The tables and the plot of docs/benchmarks.md, from the result files."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from experiments import grid
from experiments.grid import Experiment

_NONE = "–"
Rows = list[list[str]]


class Results:
    def __init__(self, folder: Path) -> None:
        self._files = {path.stem: json.loads(path.read_bytes()) for path in folder.glob("*.json")}

    def of(self, runs: Iterable[Experiment]) -> list[dict[str, Any]]:
        return [self._files[run.name] for run in runs if run.name in self._files]

    def values(self, runs: Sequence[Experiment], key: str = "") -> list[float]:
        """By default F1 as the data set's paper has it: weighted for COVIDNews, and else micro."""
        key = key or ("ents_weighted_f" if runs[0].dataset == "covidnews" else "ents_f")
        return [100 * result["scores"][key] for result in self.of(runs)]

    def f1(self, *runs: Experiment, key: str = "") -> str:
        mark = "†" if any(result.get("gpu") for result in self.of(runs)) else ""
        return _summary(self.values(runs, key), len(runs)) + mark

    def gain(self, runs: Sequence[Experiment], others: Sequence[Experiment]) -> str:
        """Seed by seed, since the clean sample moves both runs of a seed alike."""
        pairs = [self.values(pair) for pair in zip(runs, others, strict=True)]
        return _summary([pair[0] - pair[1] for pair in pairs if len(pair) == 2], len(runs), "+")

    def minutes(self, *runs: Experiment) -> str:
        """Of the longest run on a CPU."""
        on_cpu = [result for result in self.of(runs) if not result.get("gpu")]
        times = [(sum(r["seconds"].values()) / 60, r["threads"]) for r in on_cpu]
        if not times:
            return _NONE
        minutes, threads = max(times)
        return f"{minutes:.1f}" + (" (1 thread)" if threads == 1 else "")


def _summary(values: Sequence[float], seeds: int, sign: str = "") -> str:
    if not values:
        return _NONE
    spread = f" ± {stdev(values):.1f}" if len(values) > 1 else ""
    short = f" ({len(values)} of {seeds} seeds)" if len(values) < seeds else ""
    return f"{fmean(values):{sign}.1f}{spread}{short}"


def tables(results: Results) -> dict[str, Rows]:
    """Each table by its name, with its header as the first row."""
    f1, minutes = results.f1, results.minutes
    headline = [
        ["Data", "Published", "Default", "Micro", "Weak, then clean", "Clean only", "Minutes"]
    ]
    for title, (runs, published) in grid.HEADLINE.items():
        others = [f1(*map(make, runs)) for make in (grid.weak_then_clean, Experiment.supervised)]
        micro = f1(*runs, key="ents_f") if runs[0].dataset == "covidnews" else ""
        headline.append([title, str(published or _NONE), f1(*runs), micro, *others, minutes(*runs)])
    masks = [["Data", *map(str.capitalize, grid.MASKS), "Soft minus none"]]
    for title, run in grid.MASK_DATA.items():
        kinds = {mask: run.but(mask=mask).seeds() for mask in grid.MASKS}
        gain = results.gain(kinds["soft"], kinds["none"])
        masks.append([title, *(f1(*runs) for runs in kinds.values()), gain])
    corruption = [["Share corrupted", *map(str, grid.CORRUPTIONS)]]
    for title, run in grid.CORRUPTED.items():
        corruption.append([title, *(f1(run.but(corruption=x)) for x in grid.CORRUPTIONS)])
    corruption.append(["clean only", *[f1(grid.CONLL.supervised())] * len(grid.CORRUPTIONS)])
    backbones = [["Backbone", *(f"{size or 100:,} clean" for size in grid.COVID_SIZES)]]
    for title, (run, papers) in grid.BACKBONES.items():
        pairs = zip(grid.COVID_SIZES, papers, strict=True)
        backbones.append([title, *(f"{f1(run.but(clean_size=n))} ({x})" for n, x in pairs)])
    amounts = [["Weak sentences", "F1", "Published"]]
    for size, published in grid.WEAK_AMOUNTS.items():
        run = grid.COVID.but(recipe="controster", weak_size=size)
        amounts.append([f"{size:,}", f1(run), str(published)])
    quick = [["Data", "F1", "Minutes"]]
    quick += [[title, f1(*x.seeds()), minutes(*x.seeds())] for title, x in grid.QUICK.items()]
    plain = {
        name: [["", "F1", "Minutes"], *([title, f1(x), minutes(x)] for title, x in rows.items())]
        for name, rows in {"stock": grid.STOCK, "encoders": grid.ENCODERS}.items()
    }
    return plain | {
        "default": headline,
        "masks": masks,
        "quick": quick,
        "corruption": corruption,
        "backbones": backbones,
        "weak-amounts": amounts,
    }


def fill(page: str, results: Results) -> str:
    """The page with a fresh table after each `<!-- table: NAME -->` line."""
    made = tables(results)

    def table(match: re.Match[str]) -> str:
        header, *rows = made[match[2]]
        lines = [f"| {' | '.join(row)} |\n" for row in (header, *rows)]
        return "".join([match[1], lines[0], "|---" * len(header) + "|\n", *lines[1:]])

    return re.sub(r"(<!-- table: ([\w-]+) -->\n)(?:\|.*\n)*", table, page)


def plot_corruption(results: Results, path: Path) -> None:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for title, run in grid.CORRUPTED.items():
        points = [(x, y) for x in grid.CORRUPTIONS for y in results.values([run.but(corruption=x)])]
        if points:
            style = "x--" if run.mask == "none" else "o-"
            color = "C1" if run.recipe else "C0"
            axes.plot(*zip(*points, strict=True), style, color=color, label=title.replace("`", ""))
    if not axes.lines:
        return
    for value in results.values([grid.CONLL.supervised()]):
        axes.axhline(value, color="grey", linestyle=":", label="clean only")
    axes.set(xlabel="Share of weak labels corrupted", ylabel="Test F1", xticks=grid.CORRUPTIONS)
    axes.legend(frameon=False)
    with rc_context({"svg.hashsalt": "plot", "svg.fonttype": "none"}):  # the same file each time
        figure.savefig(path, metadata={"Date": None})
