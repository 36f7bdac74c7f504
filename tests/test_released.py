"""What a release has stored must still open, and give the same entities.

`released/VERSION.tar.xz` holds a tiny encoder and what that release wrote with it. `VERSION.json`
holds the entities that it found. 0.1.0 has a run of the lottery recipe and a pipeline with a CRF
head. Commit e7e1e4d has a run of the default recipe, and one that was killed in its weak stage.
"""

import json
import tarfile
from pathlib import Path

import pytest
import spacy

from spacy_lottery.lottery import importance
from spacy_lottery.lottery.files import load_tensors
from spacy_lottery.lottery.mask import Mask
from spacy_lottery.training.run import Run

RELEASED = Path(__file__).with_name("released")


@pytest.fixture(scope="module", params=["0.1.0", "e7e1e4d"])
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(RELEASED / f"{request.param}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder, json.loads((RELEASED / f"{request.param}.json").read_text())


def test_a_pipeline_finds_the_same_entities(stored):
    folder, expected = stored
    for name, texts in expected.items():
        nlp = spacy.load(folder / name, config={"components.transformer.model.bf16": False})
        for text, entities in texts.items():
            doc = nlp(text)
            assert [[ent.text, ent.label_, ent._.confidence] for ent in doc.ents] == [
                [*entity[:2], pytest.approx(entity[2], abs=1e-3)] for entity in entities
            ]
            assert doc._.trf_data is None


@pytest.mark.parametrize("stored", ["e7e1e4d"], indirect=True)
def test_a_run_keeps_its_settings_and_all_that_it_has_trained(stored, cli, monkeypatch):
    monkeypatch.chdir(stored[0])
    assert cli("stage", "run", "finetune").count("up to date") == 6
    output = cli("stage", "stopped", "evaluate")
    assert output.count("up to date") == 3 and "Going on after step" in output
    for stage in ("weak", "finetune", "self-train"):
        old, new = (Path(run, "stages", stage, "config.cfg") for run in ("run", "stopped"))
        assert new.read_text().replace("stopped/", "run/") == old.read_text()


def test_a_run_opens(stored, monkeypatch):
    monkeypatch.chdir(stored[0])
    run = Run(Path("run"))
    assert (run.settings.encoder, run.settings.lang) == ("encoder", "xx")
    assert run.record["corpora"].keys() == {"clean", "weak", "test"}
    stages = Path("run", "stages")
    scores, _ = load_tensors(stages / "clean" / "importance.safetensors", importance.FORMAT)
    safe = Mask.load(stages / "mask" / "mask.safetensors").safe
    assert safe and all(mask.shape == scores[name].shape for name, mask in safe.items())
    assert spacy.load(stages / "weak" / "model").pipe_labels["lottery_ner"] == ["LOC", "PER"]
