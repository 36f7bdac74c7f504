"""What each weak source contributes: its coverage, its conflicts and its commonest hits."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from spacy.tokens import Doc

from spacy_lottery.evaluation.comparison import Comparison


@dataclass
class SourceCounts:
    docs: int = 0
    words: int = 0
    conflicts: int = 0  # spans that overlap a span with other edges or another label
    hits: Counter[tuple[str, str]] = field(default_factory=Counter)  # by text and label


class SourceStats:
    """Counts for each span group, gathered one document at a time."""

    def __init__(self) -> None:
        self.n_docs = 0
        self.n_words = 0
        self.sources: dict[str, SourceCounts] = defaultdict(SourceCounts)

    def add(self, doc: Doc) -> None:
        is_word = doc.to_array("IS_SPACE") == 0
        self.n_docs += 1
        self.n_words += int(is_word.sum())
        claims = defaultdict(set)
        for group in doc.spans.values():
            for span in group:
                for index in range(span.start, span.end):
                    claims[index].add((span.start, span.end, span.label))
        for name, group in doc.spans.items():
            counts = self.sources[name]
            counts.docs += len(group) > 0
            counts.words += len({i for s in group for i in range(s.start, s.end) if is_word[i]})
            for span in group:
                counts.hits[" ".join(span.text.split()), span.label_] += 1
                counts.conflicts += any(len(claims[i]) > 1 for i in range(span.start, span.end))


def format_sources(stats: SourceStats, comparison: Comparison | None = None, top: int = 0) -> str:
    """A table in per cent with one row a source, then the `top` commonest hits of each."""
    sources = sorted(stats.sources.items())
    width = max(map(len, ["source", *stats.sources]))
    lines = [f"{'source':{width}}    spans  % docs  % words  conflicts"]
    lines[0] += "      P      R" if comparison else ""
    for name, counts in sources:
        lines.append(
            f"{name:{width}}  {counts.hits.total():7d}  {100 * counts.docs / stats.n_docs:6.1f}  "
            f"{100 * counts.words / max(stats.n_words, 1):7.1f}  {counts.conflicts:9d}"
        )
        if comparison:
            tally = comparison.tally(name)
            scores = tally.scores()
            precision = f"{100 * scores['ents_p']:.1f}" if tally.predicted else "-"
            lines[-1] += f"  {precision:>5}  {100 * scores['ents_r']:5.1f}"
    if idle := [name for name, counts in sources if not counts.hits]:
        lines.append(f"Never hit: {', '.join(idle)}")
    for name, counts in sources:
        if top and counts.hits:
            lines += ["", f"Most frequent hits of {name}", *_commonest(counts.hits, top)]
            if comparison and (wrong := comparison.false_hits(name)):
                lines += [f"Most frequent false hits of {name}", *_commonest(wrong, top)]
    return "\n".join(lines)


def _commonest(hits: Counter[tuple[str, str]], top: int) -> list[str]:
    return [f"{count:7d}  {text} ({label})" for (text, label), count in hits.most_common(top)]
