"""An account of what was read, repaired and dropped."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

MAX_EXAMPLES = 5
MAX_NOTES = 20


@dataclass
class Finding:
    """How often one cause came up, and the first few places."""

    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, place: str | Path, detail: str = "") -> None:
        self.count += 1
        if place and len(self.examples) < MAX_EXAMPLES:
            self.examples.append(f"{place}: {detail}" if detail else str(place))

    def merge(self, other: Finding) -> None:
        self.count += other.count
        self.examples = (self.examples + other.examples)[:MAX_EXAMPLES]


@dataclass
class ReadReport:
    """Filled in as a reader is consumed; its size does not grow with the input.

    `repaired` and `dropped` are keyed by cause. `source_tokens` counts tokens as the files
    have them, where they have any, and `tokens` as the tokenizer made them.
    """

    texts: int = 0
    docs: int = 0
    tokens: int = 0
    source_tokens: int = 0
    unknown_tokens: int = 0
    entities: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    repaired: dict[str, Finding] = field(default_factory=dict)
    dropped: dict[str, Finding] = field(default_factory=dict)

    def note(self, text: str) -> None:
        """Record a choice that the reader made, such as the format or the tag column."""
        if len(self.notes) < MAX_NOTES and text not in self.notes:
            self.notes.append(text)

    def repair(self, cause: str, place: str | Path, detail: str = "") -> None:
        self.repaired.setdefault(cause, Finding()).add(place, detail)

    def drop(self, cause: str, place: str | Path, detail: str = "") -> None:
        self.dropped.setdefault(cause, Finding()).add(place, detail)

    def __str__(self) -> str:
        lines = list(self.notes)
        if self.texts:
            lines.append(f"Read {self.texts} raw texts.")
        if self.docs or not self.texts:
            lines.append(self._totals())
        for verb, findings in (("Repaired", self.repaired), ("Dropped", self.dropped)):
            for cause, finding in findings.items():
                lines.append(f"{verb} {finding.count}: {cause}")
                lines.extend(f"  {example}" for example in finding.examples)
                if finding.count > len(finding.examples) > 0:
                    lines.append(f"  and {finding.count - len(finding.examples)} more")
        return "\n".join(lines)

    def _totals(self) -> str:
        line = f"Read {self.docs} sentences, {self.tokens} tokens"
        if self.source_tokens not in (0, self.tokens):
            line += f" ({self.source_tokens} before re-tokenising)"
        line += f", {self.entities.total()} entities"
        if self.entities:
            line += f" ({', '.join(f'{k} {n}' for k, n in sorted(self.entities.items()))})"
        if self.unknown_tokens:
            line += f"; {self.unknown_tokens} tokens are unknown"
        return f"{line}."
