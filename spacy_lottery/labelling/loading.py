"""Sources from the names that a user gives them on the command line."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from spacy.language import Language

from spacy_lottery.data import DataError, ReadReport
from spacy_lottery.data.files import input_files
from spacy_lottery.errors import LotteryError
from spacy_lottery.labelling.functions import RegisteredSource
from spacy_lottery.labelling.models import load_models
from spacy_lottery.labelling.patterns import PatternSource
from spacy_lottery.labelling.sources import Source
from spacy_lottery.labelling.spelling import CASE_RULES, Case
from spacy_lottery.labelling.term_lists import read_term_list
from spacy_lottery.labelling.term_tables import read_term_table
from spacy_lottery.labelling.terms import TermSource


class TermFile(NamedTuple):
    """A list of terms with one label, or with no label a table of terms and labels."""

    path: Path
    label: str = ""

    @classmethod
    def parse(cls, value: str | Path) -> TermFile:
        """From "FILE" or "LABEL=FILE"."""
        label, equals, name = str(value).partition("=")
        if not equals or Path(value).exists():
            return cls(Path(value))
        return cls(Path(name.strip()).expanduser(), label.strip())

    def expand(self, report: ReadReport) -> Iterator[TermFile]:
        """Itself, or the files of a folder, where LABEL.txt is a list with that label."""
        for path in input_files(self.path, (".txt", ".csv", ".tsv"), report):
            is_named = self.path.is_dir() and path.suffix.lower() == ".txt"
            yield TermFile(path, self.label or (path.stem if is_named else ""))

    def load(self, case: Case, report: ReadReport) -> TermSource:
        return TermFileSource(self, case, report)


class TermFileSource(TermSource):
    def __init__(self, file: TermFile, case: Case, report: ReadReport) -> None:
        self.file = file
        if file.label:
            super().__init__(read_term_list(file.path, file.label, report), case)
        else:
            super().__init__(read_term_table(file.path, report), case)
        if not len(self):
            raise DataError(file.path, "holds no term. Check the file.")


def load_sources(
    nlp: Language,
    *,
    terms: Iterable[str | Path] = (),
    patterns: Iterable[str | Path] = (),
    functions: Iterable[str] = (),
    models: Iterable[str] = (),
    case: Mapping[str, str] | None = None,
    model_labels: Mapping[str, str] | None = None,
    report: ReadReport | None = None,
) -> dict[str, Source]:
    """Load each source once, under a name that does not depend on their order.

    case: Case rules by a list's label, file name or path. The key "" sets the default.
    model_labels: New names for the models' labels. If given, the other labels are left out.
    """
    report = report or ReadReport()
    files = [file for value in terms for file in TermFile.parse(value).expand(report)]
    files = sorted({(file.path.resolve(), file.label): file for file in files}.values())
    loaded: list[tuple[str, Path, Source]] = []
    for file, rule in zip(files, _case_rules(files, case or {}), strict=True):
        prefix = f"{file.label}=" if file.label not in ("", file.path.stem) else ""
        loaded.append((prefix, file.path, file.load(rule, report)))
    loaded += [("", path, PatternSource(path, nlp)) for path in set(map(Path, patterns))]
    loaded += [("", Path(name), RegisteredSource(name)) for name in set(functions)]
    loaded += [("", Path(name), s) for name, s in load_models(models, model_labels, report).items()]
    uses = Counter(prefix + path.name for prefix, path, _ in loaded)
    sources = {
        prefix + (path.name if uses[prefix + path.name] == 1 else path.as_posix()): source
        for prefix, path, source in loaded
    }
    return dict(sorted(sources.items()))


def _case_rules(files: Sequence[TermFile], case: Mapping[str, str]) -> list[Case]:
    names = [(str(file.path), file.path.name, file.label, "") for file in files]
    for name, rule in case.items():
        if rule not in CASE_RULES:
            raise LotteryError(f"--case is one of {', '.join(CASE_RULES)}, not {rule!r}.")
        if not any(name in keys for keys in names):
            known = ", ".join(file.label or file.path.name for file in files) or "none"
            raise LotteryError(f"--case {name or rule} fits no term list. The lists: {known}.")
    return [cast(Case, next((case[k] for k in keys if k in case), "smart")) for keys in names]
