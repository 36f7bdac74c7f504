"""`spacy project run`, in a copy of the repository."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import srsly

from spacy_lottery import data

ROOT = Path(__file__).parents[1]
FILES = "project.yml pyproject.toml README.md LICENSE"
FOLDERS = "assets/example configs scripts spacy_lottery"


@pytest.fixture
def project(tmp_path):
    for name in FILES.split():
        shutil.copy(ROOT / name, tmp_path)
    for name in FOLDERS.split():
        shutil.copytree(ROOT / name, tmp_path / name)

    def run(command, code=0, **variables):
        options = [word for key, x in variables.items() for word in (f"--vars.{key}", str(x))]
        result = subprocess.run(
            [sys.executable, "-m", "spacy", "project", "run", command, ".", *options],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert result.returncode == code, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


def test_the_whole_workflow_runs_skips_and_reruns(project, encoder, tmp_path):
    settings = {"encoder": encoder, "set": "*.budget.epochs=1"}
    project("all", **settings)
    scores = json.loads((tmp_path / "training" / "example" / "scores.json").read_text())
    assert sum(row["support"] for row in scores["ents_per_type"].values()) == 323

    # Unpacked, the two wheels are what pip would install.
    site = tmp_path / "elsewhere"
    for wheel in (tmp_path / "packages").rglob("*.whl"):
        zipfile.ZipFile(wheel).extractall(site)
    sources = {path.relative_to(ROOT) for path in (ROOT / "spacy_lottery").rglob("*.py")}
    sources |= {Path("spacy_lottery/configs", path.name) for path in ROOT.glob("configs/*.cfg")}
    assert [path for path in sources if not (site / path).exists()] == []
    metadata = next(site.glob("en_example_ner-*.dist-info")) / "METADATA"
    assert "Requires-Dist: spacy-lottery>=" in metadata.read_text()
    load = "import spacy; nlp = spacy.load('en_example_ner'); nlp('Flu.'); print(nlp.pipe_names)"
    loaded = subprocess.check_output([sys.executable, "-c", load], cwd=site, text=True)
    assert loaded.strip() == "['transformer', 'lottery_ner']"

    again = project("all", **settings)
    assert "corpus/example is up to date" in again
    assert again.count("nothing changed") == 7

    with (tmp_path / "assets" / "example" / "terms" / "ORG.txt").open("a") as terms:
        terms.write("\nofficials\n")
    changed = project("all", **settings)
    assert re.findall(r"^\[([\w-]+)\]$", changed, flags=re.M) == [
        "mask",
        "weak",
        "finetune",
        "self-train",
    ]
    with zipfile.ZipFile(next(tmp_path.glob("packages/example/en_*.whl"))) as wheel:
        packed = wheel.read("en_example_ner/en_example_ner-0.1.0/lottery_ner/model")
    assert packed == (tmp_path / "training/example/model/lottery_ner/model").read_bytes()
    assert packed != (site / "en_example_ner/en_example_ner-0.1.0/lottery_ner/model").read_bytes()


def test_a_users_files_replace_the_example(project, encoder, tmp_path):
    folder = tmp_path / "my files"
    folder.mkdir()
    (folder / "clean.conll").write_text("Aspirin\tB-DRUG\nhelps\tO\n")
    (folder / "raw.txt").write_text("Take ibuprofen daily.\nRest well.\n")
    (folder / "drugs.txt").write_text("ibuprofen\n")
    files = {"clean": folder / "clean.conll", "text": folder / "raw.txt"}
    project("convert", dataset="mine", terms=f"DRUG={folder / 'drugs.txt'}", **files)
    project("plan", dataset="mine", recipe="bond", encoder=encoder)
    run = json.loads((tmp_path / "training" / "mine" / "run.json").read_text())
    assert run["settings"]["recipe"] == "bond"
    assert run["corpora"] == {
        "clean": {"sentences": 1, "entities": 1, "labels": ["DRUG"]},
        "weak": {"sentences": 2, "entities": 1, "labels": ["DRUG"]},
    }


def test_a_misspelt_variable_stops_the_project(project, tmp_path):
    assert "no variable recipie. Did you mean --vars.recipe?" in project("all", 1, recipie="bond")
    assert not (tmp_path / "corpus" / "example").exists()


def test_a_change_to_the_other_half_of_a_parallel_pair_is_noticed(project, encoder, tmp_path):
    (tmp_path / "a.words.txt").write_text("Aspirin helps .\n")
    for label in ("DRUG", "PILL"):
        (tmp_path / "a.tags.txt").write_text(f"B-{label} O O\n")
        assert f"({label} 1)" in project("convert", dataset="mine", clean="a.words.txt")
    project("plan", dataset="mine", encoder=encoder, clean="a.words.txt::PILL=MEDICINE")
    run = json.loads((tmp_path / "training" / "mine" / "run.json").read_text())
    assert run["corpora"]["clean"]["labels"] == ["MEDICINE"]


def test_a_papers_data_set_is_verified_and_drawn(project, tmp_path):
    assert "spacy project assets --extra" in project("convert", code=1, dataset="wikigold")
    folder = tmp_path / "assets" / "wikigold"
    folder.mkdir()
    for part, numbers in {"train": range(40), "valid": [0], "test": [1, 99]}.items():
        (folder / f"{part}_text.txt").write_text("".join(f"name{n} spoke\n" for n in numbers))
        (folder / f"{part}_label_true.txt").write_text("B-GOLD O\n" * len(numbers))
    (folder / "train_label_dist.txt").write_text("B-DISTANT O\n" * 40)
    assert "checksum differs" in project("convert", code=1, dataset="wikigold")

    config = srsly.read_yaml(tmp_path / "project.yml")
    for asset in config["assets"]:
        if (tmp_path / asset["dest"]).exists():
            asset["checksum"] = hashlib.md5((tmp_path / asset["dest"]).read_bytes()).hexdigest()
    srsly.write_yaml(tmp_path / "project.yml", config)
    project("convert", dataset="wikigold")
    clean, weak = (
        list(data.read_docs(tmp_path / "corpus" / "wikigold" / f"{role}.spacy", data.blank("en")))
        for role in ("clean", "weak")
    )
    assert [doc.ents[0].label_ for doc in clean + weak] == ["GOLD"] * 4 + ["DISTANT"] * 34
    assert {doc[0].text for doc in clean + weak} == {f"name{n}" for n in range(2, 40)}
