"""The sources' weights in the vote, from their precision on clean data."""

from collections.abc import Callable, Mapping
from pathlib import Path

from spacy.language import Language

from spacy_lottery import data
from spacy_lottery.evaluation.precision import measure_precision
from spacy_lottery.labelling.sources import Source, apply_sources, check_labels


def weigh(
    sources: Mapping[str, Source],
    clean: Path,
    nlp: Language,
    options: data.ReadOptions,
    say: Callable[[str], None],
) -> dict[str, float]:
    report = data.ReadReport()
    gold = list(data.read_docs(clean, nlp, options, report))
    say(str(report))
    data.check_training_data({str(clean): gold})
    labels = {name: source.labels for name, source in sources.items()}
    check_labels({**labels, str(clean): report.entities})
    precision = measure_precision(zip(apply_sources(gold, sources), gold, strict=True))
    for name, found in precision.items():
        say(f"{name}: {found.correct} of {found.judged} right, weight {found.weight:.2f}")
        if foreign := sorted(set(labels[name]) - set(report.entities)):
            say(f"Warning: {name} gives {', '.join(foreign)}, which {clean} never has.")
    say("")
    return {name: found.weight for name, found in precision.items()}
