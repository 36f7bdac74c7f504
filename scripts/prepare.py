"""The project's first command: write corpus/<dataset> from the files that the variables name.

Its arguments are the project's variables, as NAME=VALUE.
"""

import json
import os
import re
import shlex
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import srsly
from paper_data import CLEAN, draw_corpora, verified_files
from variables import read_variables

from spacy_lottery.cli import app
from spacy_lottery.data import write_docs
from spacy_lottery.data.parallel import partner_files
from spacy_lottery.errors import LotteryError
from spacy_lottery.labelling.provenance import Provenance
from spacy_lottery.training.stamps import checksum

ROLES = ("clean", "weak", "dev", "test")
SOURCES = ("terms", "patterns", "model", "function")
OPTIONS = ("model_labels", "case", "label_map", "code")
SIZES = ("clean_size", "weak_size")
EXAMPLE = {
    "clean": "assets/example/clean.conll",
    "test": "assets/example/test.conll",
    "text": "assets/example/raw.txt",
    "terms": "assets/example/terms",
}


def prepare(given: dict[str, str], project: dict[str, Any]) -> None:
    name = given["dataset"]
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise LotteryError(f"dataset is a name for folders, such as my-data, not {name!r}")
    own = {key: given[key] for key in (*ROLES, "text", *SOURCES, *OPTIONS) if given[key]}
    folder = Path("corpus", name)
    if name in CLEAN:
        if own.keys() - {"code"}:
            raise LotteryError(f"{name} brings its own data: give yours another --vars.dataset")
        files = verified_files(name, given["data_dir"], project["assets"])
        if bad := [key for key in (*SIZES, "seed") if not given[key].isdecimal()]:
            raise LotteryError(f"{bad[0]} must be a whole number, got {given[bad[0]]!r}")
        sizes = [int(given[key]) for key in (*SIZES, "seed")]
        if is_stale(folder, sizes, [Path(__file__).with_name("paper_data.py")]):
            for role, docs in draw_corpora(name, files, *sizes).items():
                print(f"Wrote {write_docs(docs, folder / f'{role}.spacy')} {role} sentences.")
    else:
        if given["data_dir"] or any(given[key] != "0" for key in SIZES):
            raise LotteryError(f"data_dir, clean_size and weak_size are for {', '.join(CLEAN)}")
        if name == "example" and not own.keys() & {"clean", "weak", "text"}:
            own = EXAMPLE | own
        commands = own_commands(own, folder, given["lang"])
        if is_stale(folder, commands, named_files(commands, folder)):
            for command in commands:
                app(command, prog_name="spacy-lottery", standalone_mode=False)
            if provenance := Provenance.load(Path(own.get("weak", "").partition("::")[0])):
                provenance.save(folder / "weak.spacy")
    pending = folder / "inputs.pending"
    if pending.exists():
        pending.write_text(json.dumps([json.loads(pending.read_text()), outputs(folder)]))
        pending.replace(folder / "inputs.json")


def own_commands(own: dict[str, str], folder: Path, lang: str) -> list[list[str]]:
    if not own.keys() & {"clean", "weak", "text"}:
        raise LotteryError(
            f"Choose a dataset from example, {', '.join(CLEAN)}, or name your own files with "
            "--vars.clean and --vars.text or --vars.weak"
        )
    if "text" in own and "weak" in own:
        raise LotteryError("Give either --vars.weak or --vars.text, not both")
    if ("text" in own) != bool(own.keys() & SOURCES):
        raise LotteryError("--vars.text goes together with --vars.terms, patterns or model")
    files = {role: own[role].partition("::")[0] for role in ROLES if role in own}  # see plan.py
    commands = [["convert", file, str(folder / f"{role}.spacy")] for role, file in files.items()]
    if "text" in own:
        label = ["label", own["text"], str(folder / "weak.spacy")]
        for key in [*SOURCES, "model_labels", "case", "code", "clean"]:
            value = (own | files).get(key, "")
            for item in [value] if existing_paths(value) else shlex.split(value):
                label += [f"--{key.replace('_', '-')}", item]
        for role in sorted(files.keys() & {"dev", "test"}):
            label += ["--gold", files[role]]
        commands.append(label)
    shared = ["--lang", lang, *(["--label-map", own["label_map"]] if "label_map" in own else [])]
    return [command + shared for command in commands]


def existing_paths(word: str) -> set[Path]:
    """What FILE or LABEL=FILE names, if that exists."""
    names = {os.path.expanduser(part) for part in (word, word.partition("=")[2])}  # noqa: PTH111
    return {Path(name) for name in names if os.path.exists(name)}  # noqa: PTH110


def named_files(commands: list[list[str]], folder: Path) -> list[Path]:
    """The files and folders that the commands name, and those that the readers find beside them."""
    words = [word for command in commands for word in command[1:2] + command[3:]]
    paths = {path for word in words for path in existing_paths(word)}
    for path in sorted(paths):
        if path.resolve().is_relative_to(folder.resolve()):
            raise LotteryError(f"{path} would be overwritten: move it out of {folder}")
        paths.update(partner_files(path), path.parent.glob("tag_to_id.json"))
    return sorted(paths)


def outputs(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*.spacy"))


def is_stale(folder: Path, settings: Any, files: list[Path]) -> bool:
    """Whether the folder was made from other inputs. If so, it is cleared for the new ones."""
    inputs = [version("spacy-lottery"), settings, [checksum(path) for path in files]]
    record = folder / "inputs.json"
    if record.exists() and json.loads(record.read_text()) == [inputs, outputs(folder)]:
        print(f"{folder} is up to date.")
        return False
    if any(folder.glob("*.spacy")) and not any(folder.glob("inputs.*")):
        raise LotteryError(f"{folder} holds files that this project did not write. Move them.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "inputs.pending").write_text(json.dumps(inputs))
    for path in [record, *(folder / f"{role}.spacy" for role in (*ROLES, "valid"))]:
        path.unlink(missing_ok=True)
    return True


if __name__ == "__main__":
    try:
        prepare(read_variables(), srsly.read_yaml("project.yml"))
    except (LotteryError, OSError) as error:
        sys.exit(f"Error: {error}")
