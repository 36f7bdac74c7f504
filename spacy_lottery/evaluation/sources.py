"""What each weak source contributes: its coverage, its conflicts and its commonest hits."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from spacy.attrs import IS_SPACE, ORTH, SPACY
from spacy.tokens import Doc

from spacy_lottery.evaluation.comparison import Comparison

_MOST_HITS = 20_000  # distinct ones of a source, about 5 MB


@dataclass
class SourceCounts:
    spans: int = 0
    docs: int = 0
    words: int = 0
    conflicts: int = 0  # spans that overlap a span with other edges or another label
    hits: Counter[tuple[str, str]] = field(default_factory=Counter)  # by text and label
    undercount: int = 0  # the most that a count in `hits` can lack

    def add_hit(self, text: str, label: str) -> None:
        """When there are too many distinct hits, the rarer half is forgotten."""
        self.spans += 1
        self.hits[text, label] += 1
        if len(self.hits) > _MOST_HITS:
            *kept, (_, highest_lost) = self.hits.most_common(_MOST_HITS // 2)
            self.hits = Counter(dict(kept))
            self.undercount += highest_lost


class SourceStats:
    """Counts for each span group, gathered one document at a time."""

    def __init__(self) -> None:
        self.n_docs = 0
        self.n_words = 0
        self.sources: dict[str, SourceCounts] = defaultdict(SourceCounts)

    def add(self, doc: Doc) -> None:
        self.n_docs += 1
        is_space = doc.to_array([IS_SPACE]).tolist()
        self.n_words += is_space.count(0)
        groups = {name: list(group) for name, group in doc.spans.items()}
        if not groups:
            return
        rows, strings = doc.to_array([ORTH, SPACY]).tolist(), doc.vocab.strings
        contested = _contested({(s.start, s.end, s.label) for g in groups.values() for s in g})
        for name, spans in groups.items():
            counts, covered = self.sources[name], set[int]()
            for span in spans:
                start, end = span.start, span.end
                text = "".join([strings[word] + " " * space for word, space in rows[start:end]])
                counts.add_hit(" ".join(text.split()), span.label_)
                counts.conflicts += (start, end, span.label) in contested
                covered.update(range(start, end))
            counts.docs += bool(spans)
            counts.words += sum(not is_space[i] for i in covered)


def _contested(claims: set[tuple[int, int, int]]) -> set[tuple[int, int, int]]:
    """The (start, end, label) that share a token with another."""
    contested, furthest = set(), (0, 0, 0)
    for claim in sorted(claim for claim in claims if claim[0] < claim[1]):
        if claim[0] < furthest[1]:
            contested |= {claim, furthest}
        if claim[1] > furthest[1]:
            furthest = claim
    return contested


def format_sources(stats: SourceStats, comparison: Comparison | None = None, top: int = 0) -> str:
    """A table in per cent with one row a source, then the `top` commonest hits of each."""
    sources = sorted(stats.sources.items())
    width = max(map(len, ["source", *stats.sources]))
    lines = [f"{'source':{width}}    spans  % docs  % words  conflicts"]
    lines[0] += "      P      R" if comparison else ""
    for name, counts in sources:
        lines.append(
            f"{name:{width}}  {counts.spans:7d}  {100 * counts.docs / stats.n_docs:6.1f}  "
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
            doubt = f" (each count may be up to {counts.undercount} too low)"
            lines += ["", f"Most frequent hits of {name}{doubt if counts.undercount else ''}"]
            lines += _commonest(counts.hits, top)
            if comparison and (wrong := comparison.false_hits(name)):
                lines += [f"Most frequent false hits of {name}", *_commonest(wrong, top)]
    return "\n".join(lines)


def _commonest(hits: Counter[tuple[str, str]], top: int) -> list[str]:
    return [f"{count:7d}  {text} ({label})" for (text, label), count in hits.most_common(top)]
