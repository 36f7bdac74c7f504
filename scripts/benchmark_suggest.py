"""Does `suggest` beat random sentences? 100 more clean sentences on COVIDNews, each way.

    python scripts/benchmark_suggest.py DATA_DIR RESULTS_DIR RUN [RUN ...]

A RUN is the folder of a finished `spacy project run all . --vars.dataset covidnews --vars.seed N`.
The candidates are the other gold training sentences, of which `suggest` sees only the text. Each
arm repeats the run's last stage on the 200. A result that RESULTS_DIR holds is not made again.
"""

import json
import random
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryDirectory
from typing import Any

import spacy
import srsly
import typer
from paper_data import verified_files
from spacy.tokens import Doc

from spacy_lottery import data
from spacy_lottery.environment import use_gpu
from spacy_lottery.evaluation.scores import score_pipeline
from spacy_lottery.selection.suggesting import suggest
from spacy_lottery.training.run import Run
from spacy_lottery.training.sentences import split_sentences
from spacy_lottery.training.steps import Train

ARMS = ("none", "random", "suggested")


def read(run: Run, role: str) -> list[Doc]:
    return list(data.read_docs(run.plan.corpus(role), data.blank("en")))


def candidates(run: Run, files: dict[str, Path]) -> dict[bytes, Doc]:
    gold, *held_out = (
        list(data.read_docs(files[f"{part}_label_true"], data.blank("en")))
        for part in ("train", "valid", "test")
    )
    known = [*held_out[0], *held_out[1], *read(run, "clean")]
    return {data.text_key(doc.text): doc for doc in data.remove_held_out(gold, known)}


def additions(arm: str, run: Run, pool: dict[bytes, Doc], n: int) -> list[Doc]:
    if arm == "random":
        return random.Random(run.settings.seed).sample(list(pool.values()), n)
    nlp = spacy.load(run.folder / "model")
    # `suggest` cuts a long record into sentences. Its gold labels come whole, at its whole cost.
    records = {
        data.text_key(part.text): key
        for key, doc in pool.items()
        for part in (*split_sentences(nlp.make_doc(doc.text)), doc)
    }
    chosen = suggest(nlp, (doc.text for doc in pool.values()), 2 * n)
    keys = dict.fromkeys(records[data.text_key(doc.text)] for doc in chosen)
    return [pool[key] for key in keys][:n]


def finetune(run: Run, added: list[Doc], gpu_id: int) -> dict[str, Any]:
    last = run.plan.steps[-1]
    assert isinstance(last, Train) and last.settings["paths.train"] == run.plan.corpus("clean")
    with TemporaryDirectory() as name:
        folder = Path(name)
        data.write_docs([*read(run, "clean"), *added], folder / "clean.spacy")
        settings = last.settings | {"paths.train": str(folder / "clean.spacy")}
        replace(last, folder=folder, settings=settings).run(gpu_id, print)
        return score_pipeline(spacy.load(folder / "model"), read(run, "test"))


def summarise(results: Path) -> None:
    print("\n| Added | Seeds | Words added | Weighted F1 | Micro F1 |\n|---|---|---|---|---|")
    for arm in ARMS:
        rows = [json.loads(path.read_bytes()) for path in sorted(results.glob(f"{arm}-*.json"))]
        cells = [arm, str(len(rows)), f"{fmean(row['words'] for row in rows):.0f}"]
        for key in ("ents_weighted_f", "ents_f"):
            values = [100 * row[key] for row in rows]
            cells.append(f"{fmean(values):.1f}" + (f" ± {stdev(values):.1f}" if rows[1:] else ""))
        print(f"| {' | '.join(cells)} |")


def main(data_dir: Path, results: Path, runs: list[Path], n: int = 100, gpu_id: int = -1) -> None:
    use_gpu(gpu_id)
    project: Any = srsly.read_yaml(Path(__file__).parents[1] / "project.yml")
    files = verified_files("covidnews", str(data_dir), project["assets"])
    for run in map(Run, runs):
        for arm in ARMS:
            result = results / f"{arm}-{run.settings.seed}.json"
            if result.exists():
                continue
            if arm == "none":
                added, scores = [], json.loads((run.folder / "scores.json").read_bytes())
            else:
                added = additions(arm, run, candidates(run, files), n)
                scores = finetune(run, added, gpu_id)
            about = {"arm": arm, "seed": run.settings.seed, "sentences": len(added)}
            about |= {"words": sum(map(len, added)), "entities": sum(len(d.ents) for d in added)}
            data.write_json(result, about | scores)
    summarise(results)


if __name__ == "__main__":
    typer.run(main)
