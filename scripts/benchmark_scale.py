"""Measure how the time and memory of the corpus commands grow with the corpus.

    python scripts/benchmark_scale.py --encoder FOLDER [--sizes 100000 1000000] [--only convert]

Each job runs in a fresh process, and its figures include start-up. They are saved as each job
ends, and a job that has figures is skipped. The corpus is generated from a seed. Its words follow
Zipf's law with no last rank, so the vocabulary keeps growing as that of real text does. Peak
memory comes from `os.wait4`, so this needs Linux.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, NamedTuple

RESULTS = Path(__file__).parents[1] / "results" / "scale.json"
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
LABELS = ("PER", "LOC", "ORG")
TERMS = 50_000  # in each list
CLEAN = 200  # sentences, for `train`


class Job(NamedTuple):
    reads: str
    writes: str | None
    arguments: list[str]


def word(rank: int) -> str:
    """Frequent words are short."""
    rest, last = divmod(rank, len(SYLLABLES))
    return (word(rest) if rest else "") + SYLLABLES[last]


def term(rank: int, label: str) -> str:
    name = word(rank + len(SYLLABLES)).capitalize() + label[0].lower()
    return f"{name} {word(rank % 500).capitalize()}" if rank % 2 else name


def sentence(rng: random.Random) -> str:
    parts = [word(int(8 * rng.paretovariate(0.42)) - 8) for _ in range(rng.randint(8, 28))]
    parts[rng.randrange(len(parts) - 1)] += ","
    for label in rng.choices(LABELS, k=rng.randint(0, 4)):
        parts.insert(rng.randrange(len(parts)), term(int(TERMS ** rng.random()), label))
    return " ".join(parts) + "."


def generate(folder: Path, size: int, seed: int) -> None:
    """Written as it is made: a child's peak memory is never under its parent's."""
    rng = random.Random(seed)
    (folder / "terms").mkdir(parents=True)
    for label in LABELS:
        with (folder / "terms" / f"{label}.txt").open("w", encoding="utf-8") as file:
            file.writelines(f"{term(rank, label)}\n" for rank in range(TERMS))
    with (folder / "text.txt").open("w", encoding="utf-8") as file:
        file.writelines(f"{sentence(rng)}\n" for _ in range(size))
    with (folder / "clean.conll").open("w", encoding="utf-8") as file:
        for rank in range(CLEAN):
            label = LABELS[rank % len(LABELS)]
            file.writelines(f"{word(rng.randrange(1000))}\tO\n" for _ in range(12))
            file.write(f"{term(2 * rank, label)}\tB-{label}\n\n")


def jobs(encoder: str) -> dict[str, Job]:
    """In an order in which each job's input has been written."""
    cli = ["-m", "spacy_lottery"]
    label = [*cli, "label", "text.txt", "weak.spacy", "--terms", "terms"]
    found = {"label": Job("text.txt", "weak.spacy", label)}
    for source, target in (
        ("weak.spacy", "weak.jsonl"),
        ("weak.jsonl", "weak.conll"),
        ("weak.conll", "copy.spacy"),
    ):
        name = f"convert {Path(source).suffix} to {Path(target).suffix}"
        found[name] = Job(source, target, [*cli, "convert", source, target])
    for source in ("weak.spacy", "weak.jsonl", "weak.conll"):
        found[f"inspect {Path(source).suffix}"] = Job(source, None, [*cli, "inspect", source])
    reader = [str(Path(__file__).resolve()), "--read-epoch", "weak.spacy"]
    train = [*cli, "train", "--plan-only", "--output", "run", "--encoder", encoder]
    train += ["--clean", "clean.conll", "--weak", "weak.spacy"]
    return found | {
        "training reader": Job("weak.spacy", None, reader),
        "train --plan-only": Job("weak.spacy", None, train),
    }


def read_epoch(path: str) -> None:
    """The reader asks the pipeline for its labels alone, so no encoder hides its memory."""
    from spacy_lottery.training.feed import read_epochs

    nlp: Any = SimpleNamespace(get_pipe=lambda name: SimpleNamespace(labels=LABELS))
    print(sum(1 for _ in read_epochs(path, 32, 0)(nlp)))


def measure(job: Job, folder: Path) -> dict[str, float]:
    start = time.perf_counter()
    with (folder / "log.txt").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, *job.arguments], cwd=folder, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(job.arguments)} failed:\n{(folder / 'log.txt').read_text()[-2000:]}")
    return {
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "wall_seconds": round(time.perf_counter() - start, 1),
        "peak_mb": round(usage.ru_maxrss / 1024),
    }


def prepare(name: str, every: dict[str, Job], folder: Path) -> None:
    """Write a file that a skipped job would have left."""
    if not (folder / name).exists():
        job = next(job for job in every.values() if job.writes == name)
        prepare(job.reads, every, folder)
        measure(job, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--encoder", default="roberta-base", help="for `train --plan-only`")
    parser.add_argument("--only", nargs="+", default=[""], help="jobs whose names start so")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--read-epoch", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.read_epoch:
        read_epoch(args.read_epoch)
        return

    encoder = Path(args.encoder)
    every = jobs(str(encoder.resolve()) if encoder.exists() else args.encoder)
    results = json.loads(args.results.read_bytes()) if args.results.exists() else {}
    for size in args.sizes:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for name, job in every.items():
                if not name.startswith(tuple(args.only)) or str(size) in results.get(name, {}):
                    continue
                if not (folder / "text.txt").exists():
                    generate(folder, size, args.seed)
                prepare(job.reads, every, folder)
                figures = results.setdefault(name, {})[str(size)] = measure(job, folder)
                print(f"{name}, {size} sentences: {figures}", flush=True)
                # `data.write_json` would import spaCy, and so raise every child's peak.
                draft = folder / "results.json"
                draft.write_text(json.dumps(results, indent=2) + "\n", encoding="utf-8")
                shutil.move(draft, args.results)


if __name__ == "__main__":
    main()
