"""Time `spacy-lottery label` against spaCy's PhraseMatcher on a large generated term list.

    python scripts/benchmark_labelling.py [--terms 1000000] [--sentences 10000]

Each side runs in a fresh process, reads the same files and writes a DocBin. The clock includes
start-up. Peak memory comes from `os.wait4`, so this needs Linux or macOS.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

LABEL = "TERM"
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def make_word(rng: random.Random) -> str:
    shape = rng.choices(["{0}{1}", "{0}-{1}", "{2}-{0}{1}"], weights=[18, 1, 1])[0]
    halves = ("".join(rng.choices(SYLLABLES, k=rng.randint(2, 3))) for _ in range(2))
    return shape.format(*halves, rng.randint(1, 9))


def generate(folder: Path, n_terms: int, n_sentences: int, seed: int) -> None:
    """Write a term list, and sentences that mix terms with other words of theirs.

    As in real lists of chemicals and places, there are about as many distinct words as terms,
    and some hold a hyphen or a digit. Both add to the tokenising that a PhraseMatcher must do.
    """
    rng = random.Random(seed)
    words = [make_word(rng) for _ in range(n_terms + 50)]
    distinct: set[str] = set()
    while len(distinct) < n_terms:
        distinct.add(" ".join(rng.choices(words, k=rng.randint(1, 4))))
    terms = sorted(distinct)
    rng.shuffle(terms)
    (folder / "terms.txt").write_text("\n".join(terms), encoding="utf-8")
    sentences = []
    for _ in range(n_sentences):
        parts = rng.choices(terms, k=2) + rng.choices(words, k=4)
        parts += rng.choices(["the", "of", "and", "in", "was", "with", "for"], k=12)
        rng.shuffle(parts)
        sentences.append(" ".join(parts).capitalize() + ".")
    (folder / "text.txt").write_text("\n".join(sentences), encoding="utf-8")


def label_with_phrase_matcher(folder: Path) -> None:
    """The baseline, as spaCy's documentation advises: patterns go through the tokenizer alone."""
    import spacy
    from spacy.matcher import PhraseMatcher
    from spacy.tokens import DocBin

    nlp = spacy.blank("en")
    matcher = PhraseMatcher(nlp.vocab, attr="LOWER")
    terms = (folder / "terms.txt").read_text(encoding="utf-8").splitlines()
    # A stream, where the annotation asks for a list: a million Docs at once would slow it down.
    matcher.add(LABEL, map(nlp.tokenizer, terms))  # type: ignore[arg-type]
    docs = DocBin(["ORTH", "ENT_IOB", "ENT_TYPE"])
    for doc in map(nlp.tokenizer, (folder / "text.txt").read_text(encoding="utf-8").splitlines()):
        doc.set_ents(spacy.util.filter_spans(matcher(doc, as_spans=True)))
        docs.add(doc)
    docs.to_disk(folder / "theirs.spacy")


def measure(name: str, *arguments: object) -> float:
    """Run Python with the arguments, print its time and peak memory, and return the time."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{name} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{name:14} {seconds:6.1f} s  {peak / 1e9:5.2f} GB", flush=True)
    return seconds


def matches(path: Path) -> set[tuple[int, int, int, str]]:
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    docs = enumerate(DocBin().from_disk(path).get_docs(Vocab()))
    return {(n, ent.start_char, ent.end_char, ent.label_) for n, doc in docs for ent in doc.ents}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--terms", type=int, default=1_000_000)
    parser.add_argument("--sentences", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-baseline", action="store_true", help="time spacy-lottery alone")
    parser.add_argument("--baseline-in", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.baseline_in:
        label_with_phrase_matcher(args.baseline_in)
        return
    with TemporaryDirectory() as name:
        folder = Path(name)
        generate(folder, args.terms, args.sentences, args.seed)
        print(f"{args.terms} terms, {args.sentences} sentences")
        files = folder / "text.txt", folder / "ours.spacy", f"--terms={LABEL}={folder}/terms.txt"
        ours = measure("spacy-lottery", "-m", "spacy_lottery", "label", *files)
        if args.no_baseline:
            return
        theirs = measure("PhraseMatcher", __file__, "--baseline-in", folder)
        found, expected = matches(folder / "ours.spacy"), matches(folder / "theirs.spacy")
    if found != expected:
        sys.exit(f"{len(found ^ expected)} matches differ, such as {min(found ^ expected)}.")
    print(f"The same {len(found)} matches, {theirs / ours:.1f} times as fast.")


if __name__ == "__main__":
    main()
