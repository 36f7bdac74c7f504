"""The data of one experiment."""

import random
from itertools import groupby
from pathlib import Path

import srsly
from paper_data import draw_corpora, verified_files
from spacy.tokens import Doc, Span

from experiments.grid import COVID_SIZES, Experiment
from spacy_lottery import data
from spacy_lottery.cli import app
from spacy_lottery.errors import LotteryError

_TO_COVID = {
    "wikigold": "PER=person,LOC=location,ORG=organization",
    "ontonotes": "PERSON=person,GPE=location,LOC=location,ORG=organization,DATE=time",
}


def write_corpora(run: Experiment, data_dir: str, folder: Path) -> dict[str, str]:
    """Write the run's files, and return them by their roles. Only stock spaCy reads "valid"."""
    corpora = _bc5cdr(run, data_dir, folder) if run.dataset == "bc5cdr" else _drawn(run, data_dir)
    corrupt(corpora["weak"], run.corruption, run.seed)
    if run.out_of_domain:
        corpora["out_of_domain"] = _drawn(Experiment(run.out_of_domain), data_dir)["weak"]
    files = {role: str(folder / f"{role}.spacy") for role in corpora}
    for role, docs in corpora.items():
        data.write_docs(docs, Path(files[role]))
    if run.out_of_domain:
        files["out_of_domain"] += f"::{_TO_COVID[run.out_of_domain]}"
    return files


def corrupt(docs: list[Doc], share: float, seed: int) -> None:
    """Give `share` of the words another type or O, each as likely as the rest."""
    generator = random.Random(seed)
    types = ["", *sorted({ent.label_ for doc in docs for ent in doc.ents})]
    for doc in docs if share else ():
        entities = []
        for token in doc:
            if generator.random() < share:
                label = generator.choice([other for other in types if other != token.ent_type_])
                entities.append((-1 - token.i, label))
            else:
                first = next((e.start for e in doc.ents if e.start <= token.i < e.end), 0)
                entities.append((first, token.ent_type_))
        runs = [list(words) for _, words in groupby(range(len(doc)), entities.__getitem__)]
        spans = [Span(doc, i[0], i[-1] + 1, entities[i[0]][1]) for i in runs if entities[i[0]][1]]
        doc.set_ents(spans)


def _drawn(run: Experiment, data_dir: str) -> dict[str, list[Doc]]:
    assets = srsly.read_yaml("project.yml")["assets"]
    files = verified_files(run.dataset, data_dir, assets)
    corpora = draw_corpora(run.dataset, files, run.clean_size, run.weak_size, run.seed)
    # Weak text that no clean set holds, so that one backbone serves them all.
    if run.recipe == "controster" or run.clean_size:
        largest = draw_corpora(run.dataset, files, COVID_SIZES[-1], run.weak_size, run.seed)
        corpora["weak"] = largest["weak"]
    return corpora


def _bc5cdr(run: Experiment, data_dir: str, folder: Path) -> dict[str, list[Doc]]:
    """From raw text and a term list, as a user would.

    Seed 0 has the given clean sentences. The others draw as many from the dev file.
    """
    home = Path(data_dir or "assets", "bc5cdr")
    if not home.is_dir():
        raise LotteryError(f"{home} is missing. docs/benchmarks.md says what it holds.")
    labelled = folder / "labelled.spacy"
    label = ["label", home / "raw.txt", labelled, "--terms", home / "terms.tsv"]
    app(list(map(str, label)), standalone_mode=False)
    nlp = data.blank("en")
    clean, weak, dev, test = (
        list(data.read_docs(path, nlp))
        for path in (home / "clean.conll", labelled, home / "dev.conll", home / "test.conll")
    )
    if run.seed:
        clean = random.Random(run.seed).sample(dev, len(clean))
    return {"clean": clean, "weak": weak[: run.weak_size or None], "test": test}
