"""Writing a report: one HTML file that needs nothing else, and its figures as JSON."""

from base64 import b64encode
from collections import Counter
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from spacy_lottery import data
from spacy_lottery.evaluation.excerpts import clip
from spacy_lottery.report import plots
from spacy_lottery.report.comparison import NAMES
from spacy_lottery.report.entities import Entities, short
from spacy_lottery.report.figures import FORMAT

_MATRIX_TYPES = 20


def check_page(page: Path, scores: Path | None, *inputs: Path | None) -> None:
    """Refuse a page that would overwrite an input, or whose JSON would a stranger's file.

    The JSON may be the file of `scores`, as it holds those too.
    """
    twin = page.with_suffix(".json")
    if page.suffix.lower() not in (".html", ".htm"):
        raise data.DataError(page, "a report is a web page. End the name in .html.")
    data.check_output(page, *inputs)
    data.check_output(twin, *inputs)
    if twin.exists() and not (scores and scores.resolve() == twin.resolve()):
        with twin.open("rb") as file:
            if FORMAT.encode() not in file.read(100):
                problem = "the report's figures would replace this file. Choose another --report."
                raise data.DataError(twin, problem)


def write_page(figures: Mapping[str, Any], page: Path) -> None:
    """Write the page, and beside it the figures."""
    html = render(figures)
    with data.replacing(page) as scratch:
        scratch.write_text(html, encoding="utf-8", errors="replace")
        data.write_json(page.with_suffix(".json"), figures)


def render(figures: Mapping[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": lambda share: f"{100 * share:.1f}",
        "points": lambda share: f"{100 * share:+.1f}".replace("-", "−"),
        "p_value": lambda p: "p < 0.001" if p < 0.001 else f"p = {p:.3f}",
        "number": "{:,}".format,
        "duration": plots.duration,
        "short": short,
        "clip": clip,
    }
    types = figures.get("ents_per_type", {})
    labels = sorted(types, key=lambda label: -types[label]["support"])
    script = environment.get_template("page.js").render()
    environment.globals |= {
        "plots": plots,
        "names": NAMES,
        "labels": labels,
        "label_numbers": {label: number for number, label in enumerate(labels)},
        "entities": Entities(labels),
    }
    return environment.get_template("page.html").render(
        **figures,
        scores=figures["gold"] and figures,
        matrix=figures["errors"] and _matrix(figures["errors"]["confusion"], labels),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _matrix(cells: list[dict[str, Any]], labels: list[str]) -> dict[str, Any]:
    """Counts by gold and predicted type. False stands for the right type with wrong edges."""
    counts = Counter[tuple[Any, Any]]()
    for cell in cells:
        misplaced = cell["gold"] == cell["predicted"] and not cell["exact"]
        counts[cell["gold"], False if misplaced else cell["predicted"]] += cell["count"]
    worst = max((cell["count"] for cell in cells if not cell["exact"]), default=1)
    return {"types": labels[:_MATRIX_TYPES], "counts": counts, "worst": worst}
