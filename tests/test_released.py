"""What a release has stored must still open, and give the same entities.

`released/VERSION.tar.xz` holds a tiny encoder, a run of the lottery recipe and a pipeline with a
CRF head, all written by that release. `VERSION.json` holds the entities that it found with them.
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


@pytest.fixture(scope="module", params=["0.1.0"])
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(RELEASED / f"{request.param}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder, json.loads((RELEASED / f"{request.param}.json").read_text())


@pytest.mark.parametrize("name", ["pipeline", "run/model"])
def test_a_pipeline_finds_the_same_entities(stored, name):
    folder, expected = stored
    nlp = spacy.load(folder / name, config={"components.transformer.model.bf16": False})
    for text, entities in expected[name].items():
        doc = nlp(text)
        assert [[ent.text, ent.label_, ent._.confidence] for ent in doc.ents] == [
            [*entity[:2], pytest.approx(entity[2], abs=1e-3)] for entity in entities
        ]
        assert doc._.trf_data is None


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
