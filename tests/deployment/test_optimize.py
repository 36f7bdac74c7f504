import multiprocessing
import os
import pickle
import re
import shutil
import sys

import pytest
import spacy
import srsly
import torch
from deployment.teachers import STALE, TEXTS, entities, save_predictions, save_teacher, stored_text
from pipeline.building import examples
from spacy.cli.package import get_meta

from spacy_lottery.deployment.optimize import optimize
from spacy_lottery.errors import LotteryError

THRESHOLD = "components.lottery_ner.threshold"


@pytest.fixture(scope="module")
def folder(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("optimize")
    teacher = spacy.load(save_teacher(folder / "model", encoder), config={THRESHOLD: 0.05})
    teacher.add_pipe("entity_ruler", first=True).add_patterns(
        [{"label": "X", "pattern": [{"LOWER": "the"}]}]
    )
    teacher.to_disk(folder / "model")
    gold = save_predictions(folder / "gold.spacy", folder / "model", TEXTS[:40])
    optimize(folder / "model", folder / "int8", gold=gold)
    return folder


@pytest.fixture(scope="module")
def nlp(folder):
    return spacy.load(folder / "int8")


def test_it_agrees_with_its_source_and_records_its_own_scores(folder, nlp):
    meta = srsly.read_json(folder / "int8" / "meta.json")
    assert 0.95 < meta["performance"]["ents_f"] <= 1
    assert (meta["lottery"]["scored_on"], meta["lottery"]["recipe"]) == ("gold", "supervised")
    assert f"{100 * meta['performance']['ents_f']:.1f}" in (folder / "int8/README.md").read_text()
    assert nlp.pipe_names == ["entity_ruler", "transformer", "lottery_ner"]
    assert nlp.get_pipe("lottery_ner").threshold == 0.05
    assert {"X", "LOC", "PER"} == {e.label_ for doc in nlp.pipe(TEXTS[:20]) for e in doc.ents}


def test_nothing_of_the_gold_text_or_the_old_scores_is_stored(folder):
    stored = stored_text(folder / "int8")
    assert max(TEXTS[0].split(), key=len).strip(".,") not in stored
    assert str(STALE) not in stored


def test_no_training_starts_from_it(cli, folder, tmp_path):
    start, gold = ["--from", folder / "int8"], folder / "gold.spacy"
    for args in (["train", "--clean", gold, "--output"], ["init-model", "--data", gold]):
        assert "int8 pipeline cannot be trained" in cli(*args, tmp_path / "new", *start, code=1)
    assert not (tmp_path / "new").exists()


def test_the_command_prints_the_change_and_replaces_its_own_output(cli, folder, tmp_path):
    output = shutil.copytree(folder / "int8", tmp_path / "int8")
    printed = cli("optimize", folder / "model", output)
    assert re.search(
        r"Speed: [\d,]+ -> [\d,]+ words a second \([\d.]+x\)\nF1: not measured", printed
    )
    meta = srsly.read_json(output / "meta.json")
    assert (meta["performance"], meta["lottery"]["scored_on"]) == ({}, None)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_its_package_requires_the_extra(folder):
    requirements = get_meta(folder / "int8", {})["requirements"]
    ours = [x for x in requirements if x.startswith("spacy-lottery")]
    assert len(ours) == 2 and "spacy-lottery[onnx]" in ours and "<" not in "".join(ours)


def test_it_survives_saving_pickling_and_sourcing(nlp, tmp_path):
    texts = [*TEXTS[:5], "", " ", "word " * 300]
    expected = entities(nlp.pipe(texts))
    nlp.to_disk(tmp_path / "again")
    sourced, source = spacy.blank("xx"), spacy.load(tmp_path / "again")
    for name in nlp.pipe_names:
        sourced.add_pipe(name, source=source)
    rebuilt = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    for other in (
        spacy.load(tmp_path / "again"),
        rebuilt,
        pickle.loads(pickle.dumps(nlp)),
        sourced,
    ):
        assert entities(other.pipe(texts)) == expected


def test_a_fork_after_threads_have_run(nlp, monkeypatch):
    """A spawned worker gets a pickle instead, which the test above covers."""
    monkeypatch.setattr(spacy.language, "mp", multiprocessing.get_context("fork"))
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    expected = entities(map(nlp, TEXTS[:8]))
    torch.set_num_threads(threads)
    assert entities(nlp.pipe(TEXTS[:8], n_process=2, batch_size=2)) == expected


def test_training_is_refused(nlp):
    with pytest.raises(LotteryError, match="cannot be trained"):
        nlp.update(examples(nlp))
    with pytest.raises(LotteryError, match="cannot be trained"):
        spacy.util.load_model_from_config(nlp.config).get_pipe("transformer").initialize(list)


def test_a_missing_extra_is_named(cli, folder, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "spacy-lottery[onnx]" in cli("optimize", folder / "model", tmp_path / "out", code=1)
    with pytest.raises(LotteryError, match=re.escape("spacy-lottery[onnx]")):
        spacy.load(folder / "int8")


def test_a_damaged_file_is_named(folder, tmp_path):
    file = shutil.copytree(folder / "int8", tmp_path / "int8") / "transformer" / "model"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(LotteryError, match="damaged"):
        spacy.load(tmp_path / "int8")


def test_bad_paths_are_refused_and_nothing_is_lost(cli, folder, tmp_path):
    model, new = folder / "model", tmp_path / "new"
    trained, earlier = (shutil.copytree(folder / x, tmp_path / x) for x in ("model", "int8"))
    gold = shutil.copy(folder / "gold.spacy", earlier)
    before = sorted(tmp_path.rglob("*"))
    for args, message in [
        ((model, model), "also an input"),
        ((trained, trained / "int8"), "inside the input"),
        ((model, trained), "neither optimize nor distill made it"),
        ((model, gold), "neither optimize nor distill made it"),
        ((model, earlier, "--gold", gold), "holds the input"),
        ((model, new, "--gold", tmp_path / "missing.conll"), "no such file"),
        ((tmp_path / "missing", new), "not a spaCy pipeline"),
        ((earlier, new), "in int8 already"),
    ]:
        assert message in cli("optimize", *args, code=1)
    assert sorted(tmp_path.rglob("*")) == before
