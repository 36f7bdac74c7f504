"""The report's plots, as SVG data URIs. Each is narrow enough to be read on a phone."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import matplotlib
import numpy
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from spacy_lottery.evaluation.excerpts import clip
from spacy_lottery.report.comparison import NAMES

_INK, _MUTED, _GRID = "#1c2430", "#5d6878", "#e6e9ee"
_BLUE, _ORANGE, _GREEN, _GREY = "#2563c9", "#d9730d", "#18875f", "#9aa5b4"
_PHASES = {"clean": _GREEN, "weak": _ORANGE, "finetune": _BLUE}
_WIDTH, _MAX_TYPES = 4.7, 16
_STYLE: Any = {
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "spacy-lottery",
    "text.parse_math": False,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 10,
    "text.color": _INK,
    "axes.labelcolor": _MUTED,
    "axes.axisbelow": True,
    "grid.color": _GRID,
    "legend.frameon": False,
    "xtick.labelcolor": _MUTED,
    "ytick.labelcolor": _INK,
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
}


def _plot(draw: Callable[..., None]) -> Callable[..., str]:
    @wraps(draw)
    def uri(*figures: Any) -> str:
        with matplotlib.rc_context(), warnings.catch_warnings():
            matplotlib.rcdefaults()
            matplotlib.rcParams.update(_STYLE)
            # Of glyphs and room for users' labels, which the browser sets in its own fonts.
            warnings.simplefilter("ignore", UserWarning)
            figure, svg = Figure((_WIDTH, 2.8), layout="constrained"), io.BytesIO()
            draw(figure, *figures)
            figure.savefig(svg, format="svg", transparent=True, metadata={"Date": None})
        return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"

    return uri


@_plot
def scores(figure: Figure, systems: Mapping[str, Any], result: str) -> None:
    axes = _rows(figure, [NAMES[key] for key in systems], 0.52)
    for place, (key, row) in enumerate(systems.items()):
        colour, f1 = _BLUE if key == result else _GREY, 100 * row["ents_f"]
        ends = [100 * end for end in row["interval"]]
        axes.plot(ends, [place] * 2, color=colour, lw=5, alpha=0.45, solid_capstyle="round")
        axes.plot(f1, place, "o", color=_BLUE if key == result else _MUTED, ms=7)
        axes.text(f1, place - 0.2, f"{f1:.1f}", ha="center", weight="bold")
    axes.set_xlabel("F1, with its 95% interval")
    axes.set_xlim(max(-2, axes.get_xlim()[0] - 1), min(102, axes.get_xlim()[1] + 1))


@_plot
def thresholds(figure: Figure, curve: Sequence[Mapping[str, float]]) -> None:
    figure.set_figheight(2.3)
    axes = figure.subplots()
    lines = {"p": ("Precision", _BLUE), "r": ("Recall", _ORANGE), "f": ("F1", _GREY)}
    for key, (name, colour) in lines.items():
        points = [(row["threshold"], 100 * row[key]) for row in curve]
        axes.plot(*zip(*points, strict=True), ".-", color=colour, lw=1.8, ms=4, label=name)
    axes.set(xlabel="Lowest confidence kept", xlim=(-0.02, 1.02))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    figure.legend(loc="outside upper center", ncols=3)


@_plot
def losses(figure: Figure, stages: Sequence[Mapping[str, Any]]) -> None:
    """Stages have their own losses and lengths, so each has its own axes."""
    columns = 2 if len(stages) == 4 else min(len(stages), 3)
    rows = -(-len(stages) // columns)
    figure.set_figheight(max(2.4, 0.4 + 1.2 * rows))
    for place, stage in enumerate(stages, 1):
        axes = figure.add_subplot(rows, columns, place)
        colour = _PHASES.get(stage["phase"], _GREY)
        points = zip(*stage["losses"], strict=True)
        axes.plot(*points, color=colour, lw=1.8, marker="o" if len(stage["losses"]) < 3 else "")
        axes.set_title(_text(stage["name"]), loc="left", size=9, weight="bold")
        axes.set_ylim(bottom=min(0, axes.get_ylim()[0]))
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(3))
        axes.tick_params(labelcolor=_MUTED, labelsize=9)
        axes.grid(axis="y")
    figure.supxlabel("Step", size=10, color=_MUTED)


@_plot
def times(figure: Figure, stages: Sequence[Mapping[str, Any]]) -> None:
    axes = _rows(figure, [stage["name"] for stage in stages], 0.36)
    seconds = [stage["seconds"] for stage in stages]
    colours = [_PHASES.get(stage["phase"], _GREY) for stage in stages]
    bars = axes.barh(range(len(stages)), seconds, 0.6, color=colours)
    axes.bar_label(bars, list(map(duration, seconds)), padding=4)
    axes.set(xticks=[], xlim=(0, 1.35 * max(seconds) or 1))


@_plot
def distributions(figure: Figure, words: Mapping[str, Mapping[str, int]]) -> None:
    clean, weak = words["clean"], words["weak"]
    labels = sorted({*clean, *weak}, key=lambda x: (-clean.get(x, 0), -weak.get(x, 0), x))
    labels = labels[:_MAX_TYPES]
    axes = _rows(figure, labels, 0.4)
    for name, counts, shift, colour in ("Clean", clean, -1, _GREEN), ("Weak", weak, 1, _ORANGE):
        shares = [counts.get(label, 0) / max(1, sum(counts.values())) for label in labels]
        axes.barh(numpy.arange(len(labels)) + 0.18 * shift, shares, 0.34, color=colour, label=name)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set_xlabel("Share of the labelled words")
    figure.legend(loc="outside upper center", ncols=2)


@_plot
def safe_shares(
    figure: Figure, layers: Mapping[str, Mapping[str, float]], others: Mapping[str, float]
) -> None:
    """A matrix that is in no layer has a row to itself."""
    matrices = list(dict.fromkeys(name for row in layers.values() for name in row))
    rows = [[row.get(name, numpy.nan) for row in layers.values()] for name in matrices]
    rows += [[share] for share in others.values()]
    axes = _rows(figure, [*matrices, *others], 0.27)
    colours = LinearSegmentedColormap.from_list("safe", ["#fdebd5", "#a9c6f2", _BLUE])
    for place, shares in enumerate(rows):
        edges = numpy.linspace(0, 1, len(shares) + 1)
        sides = [place - 0.5, place + 0.5]
        axes.pcolormesh(edges, sides, [shares], cmap=colours, vmin=0, vmax=1, ec="white", lw=1)
        for left, share in zip(edges, shares if len(shares) <= 12 else (), strict=False):
            at, ink = left + edges[1] / 2, "white" if share > 0.7 else _INK
            axes.text(at, place, f"{100 * share:.0f}", ha="center", va="center", size=7.5, c=ink)
    step = len(layers) // 13 + 1
    ticks = (numpy.arange(len(layers)) + 0.5) / max(len(layers), 1)
    axes.set_xticks(ticks[::step], list(layers)[::step])
    axes.xaxis.tick_top()
    axes.set_title("Per cent safe, by layer", size=10, color=_MUTED)
    axes.grid(False)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def _rows(figure: Figure, names: Sequence[str], height: float) -> Axes:
    """Axes with one named row each, from the top down."""
    figure.set_figheight(0.7 + height * len(names))
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), list(map(_text, names)))
    axes.set_ylim(len(names) - 0.5, -0.6)
    axes.grid(axis="x")
    return axes


def _text(name: str) -> str:
    """XML has no way to write a control character."""
    return clip("".join(char if char.isprintable() else " " for char in name), 22)
