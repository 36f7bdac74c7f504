"""The papers' data sets: verifying their files, and drawing the clean and weak parts."""

import hashlib
import random
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

from spacy_lottery import data
from spacy_lottery.errors import LotteryError

# The share of the training sentences that is clean, or their number.
CLEAN = {"wikigold": 0.10, "conll03": 0.02, "ontonotes": 0.02, "covidnews": 100}


def verified_files(name: str, data_dir: str, assets: list[dict[str, Any]]) -> dict[str, Path]:
    """The data set's files by stem. Weasel itself goes on after a failed or wrong download."""
    home = Path("assets", name)
    folder = Path(data_dir).expanduser() if data_dir else home
    if (folder / name).is_dir():
        folder /= name
    files = {}
    for asset in assets:
        if not Path(asset["dest"]).is_relative_to(home):
            continue
        path = folder / Path(asset["dest"]).relative_to(home)
        if not path.is_file():
            raise LotteryError(
                f"{path} is missing. Run `spacy project assets --extra`, or give a folder that "
                f"holds the files with --vars.data_dir. This one is at {asset['url']}"
            )
        content = path.read_bytes()
        digests = {
            "checksum": hashlib.md5(content).hexdigest(),
            "git_blob": hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest(),
        }
        if any(asset.get(kind, digest) != digest for kind, digest in digests.items()):
            raise LotteryError(
                f"{path} is not the published file: its checksum differs from project.yml's. "
                f"Delete it, and fetch it again from {asset['url']}"
            )
        files[path.stem] = path
    return files


def draw_corpora(
    name: str, files: dict[str, Path], clean_size: int, weak_size: int, seed: int
) -> dict[str, list[Doc]]:
    """Gold labels for the clean sample, and only distant ones for every other training sentence.

    The dev set is named "valid", so that a run does not take it up: users seldom have one.
    """
    nlp = data.blank("en")

    def read(stem: str) -> list[Doc]:
        return list(data.read_docs(files[stem], nlp)) if stem in files else []

    held_out = {part: read(f"{part}_label_true") for part in ("valid", "test")}
    gold, distant = read("train_label_true"), read("train_label_dist") + read("rest_label_dist")
    share = CLEAN[name]
    size = clean_size or round(share * len(gold) if share < 1 else share)
    if not 0 < size <= len(gold):
        raise LotteryError(f"clean_size must be from 1 to {len(gold)} for {name}, got {size}")
    usable = data.remove_held_out(distant, held_out)
    print(f"Removed {len(distant) - len(usable)} dev and test sentences from the training data.")
    generator = random.Random(seed)
    gold = data.remove_held_out(gold, held_out)
    generator.shuffle(gold)  # so that a larger clean set holds every smaller one
    weak = data.remove_held_out(usable, gold[:size])
    generator.shuffle(weak)
    return {"clean": gold[:size], "weak": weak[: weak_size or None], **held_out}
