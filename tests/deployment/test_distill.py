import json
import re
import subprocess
import sys

import pytest
import spacy
import srsly
import torch
from deployment.teachers import STALE, TEXTS, entities, save_predictions, save_teacher, stored_text
from pipeline.building import HEADS, make_head
from pipeline.test_fast_path import SETTINGS
from spacy.cli.package import get_meta
from tiny import save_encoder

from spacy_lottery import data
from spacy_lottery.deployment import comparing, student
from spacy_lottery.deployment.distill import distill
from spacy_lottery.deployment.lessons import Lessons


@pytest.fixture(autouse=True)
def brief_timing(monkeypatch):
    monkeypatch.setattr(comparing, "_TIMED_WORDS", 20)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("distill")
    # Large weights, so that the layer which the student loses matters.
    teacher = save_teacher(folder / "model", save_encoder(folder / "e", initializer_range=0.15))
    save_predictions(folder / "gold.spacy", teacher, TEXTS[:30])
    (folder / "raw.txt").write_text("\n".join(TEXTS[:190]), encoding="utf-8")
    return folder


def test_the_student_learns_to_agree_on_unseen_text(cli, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(student, "_RATE", 1e-2)  # for an encoder this narrow
    model, text, gold = (folder / x for x in ("model", "raw.txt", "gold.spacy"))
    barely = distill(model, text, tmp_path / "out", gold=gold, epochs=0.01, int8=False)
    printed = cli("distill", model, text, tmp_path / "out", "--gold", gold)
    meta = srsly.read_json(tmp_path / "out" / "meta.json")
    f1 = meta["performance"]["ents_f"]
    assert f1 > barely.after.scores["ents_f"] + 0.1
    assert f"F1: 100.0 -> {100 * f1:.1f}" in printed and "words a second" in printed
    assert re.search(r"Dropped 3\d: sentence is in the gold data", printed)
    assert meta["lottery"]["student"] == "1-layer transformer"
    assert "spacy-lottery[onnx]" in meta["requirements"]
    assert str(STALE) not in stored_text(tmp_path / "out")
    assert "in int8" in cli("distill", tmp_path / "out", text, tmp_path / "again", code=1)


@pytest.mark.parametrize(
    ("head", "model_type"),
    list(zip(HEADS, ["modernbert", "distilbert", "deberta-v2", "bert"], strict=True)),
)
def test_every_head_and_family_gives_a_smaller_pipeline(folder, tmp_path, head, model_type):
    encoder = save_encoder(tmp_path / "e", model_type, **SETTINGS.get(model_type, {}))
    teacher, lines = save_teacher(tmp_path / "model", encoder, head), []
    distill(teacher, folder / "raw.txt", tmp_path / "out", epochs=0.1, log=lines.append)
    nlp = spacy.load(tmp_path / "out")
    assert nlp.get_pipe("transformer").model.transformer.config.num_hidden_layers == 1
    assert nlp(TEXTS[0]).ents
    stays = any("stay on PyTorch" in line for line in lines)
    assert stays == (model_type == "deberta-v2") == ("precision" not in nlp.meta["lottery"])


def test_without_the_extra_the_student_stays_on_pytorch(cli, folder, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    args = ["distill", folder / "model", folder / "raw.txt", "--epochs=0.2"]
    assert "spacy-lottery[onnx]" in cli(*args, tmp_path / "a", "--int8", code=1)
    assert "stay on PyTorch" in cli(*args, tmp_path / "a")
    assert "onnx" not in str(get_meta(tmp_path / "a", {})["requirements"])
    cli(*args, tmp_path / "b")
    assert len({(tmp_path / x / "transformer/model").read_bytes() for x in "ab"}) == 1


@pytest.mark.parametrize("name", HEADS)
def test_the_loss_is_the_divergence_a_word_and_the_vectors_distance(name):
    head, lengths = make_head(name), [3, 4]
    vectors, target = torch.randn(2, 7, 6)
    theirs, ours = (
        torch.distributions.Categorical(logits=head(x, lengths)) for x in (target, vectors)
    )
    distance = (vectors - target).norm() ** 2 / (target - target.mean(0)).norm() ** 2
    expected = torch.distributions.kl_divergence(theirs, ours).sum() / 7 + 0.2 * distance
    torch.testing.assert_close(student.imitation_loss(head, vectors, target, lengths), expected)


def test_gold_sentences_are_left_out_however_they_are_written(tmp_path):
    nlp = data.blank("en")
    gold = ["Esther Banda does n't live here .", "Rain falls in Lima . It is rare there ."]
    kept = ["The market opened late today.", "Nobody knew why it had."]
    texts = [f"{kept[0]} Esther  Banda doesn't live here. {kept[1]}", "It is rare there.", kept[0]]
    (tmp_path / "raw.txt").write_text("\n".join(texts))
    lessons = Lessons.read(tmp_path / "raw.txt", nlp, list(map(nlp, gold)), print)
    assert lessons.sentences == kept


_WITHOUT_US = """
import importlib.metadata as metadata, json, sys
for name in ("torch", "transformers", "spacy_transformers", "spacy_lottery", "onnxruntime"):
    sys.modules[name] = None
every = metadata.entry_points()  # as if those were not installed
ours = [x for group in every.groups for x in every.select(group=group)]
kept = metadata.EntryPoints(x for x in ours if sys.modules.get(x.module.split(".")[0], True))
metadata.entry_points = lambda **names: kept.select(**names)
import spacy
docs = spacy.load(sys.argv[1]).pipe(sys.argv[2:])
print(json.dumps([[(e.start, e.end, e.label_) for e in doc.ents] for doc in docs]))
"""


def test_the_cnn_student_needs_only_spacy(cli, folder, tmp_path):
    teacher = spacy.load(folder / "model", config={"components.lottery_ner.threshold": 1.0})
    teacher.tokenizer.add_special_case("gimme", [{"ORTH": "gim"}, {"ORTH": "me"}])
    teacher.to_disk(tmp_path / "model")
    args = ["distill", tmp_path / "model", folder / "raw.txt", tmp_path / "cnn", "--student=cnn"]
    assert "finds no entity" in cli(*args, code=1)
    patterns = [{"label": "LOC", "pattern": [{"LOWER": "in"}, {"IS_TITLE": True}]}]
    teacher.add_pipe("entity_ruler").add_patterns(patterns)
    teacher.to_disk(tmp_path / "model")
    assert "finds no PER" in cli(*args, "--epochs=3")

    texts = ["We met in Zorbland today.", "Nothing here."]
    command = [sys.executable, "-c", _WITHOUT_US, tmp_path / "cnn", *texts]
    found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert found == [[[2, 4, "LOC"]], []]
    nlp = spacy.load(tmp_path / "cnn")
    assert (nlp.pipe_names, len(nlp("gimme"))) == (["ner"], 2)
    assert entities(nlp.pipe(texts)) == entities(teacher.pipe(texts))
    assert get_meta(tmp_path / "cnn", {})["requirements"] == []
    assert max(TEXTS[0].split(), key=len).strip(".,") not in stored_text(tmp_path / "cnn")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--student=lstm", "Unknown student"),
        ("--student=cnn --layers=1", "for the transformer student"),
        ("--layers=2", "under the teacher's 2"),
        ("--layers=0", "at least 1"),
        ("--epochs=nan", "must be positive"),
        ("--gold=GOLD", "no sentence to learn from"),
    ],
)
def test_bad_settings_are_refused(cli, folder, tmp_path, options, message):
    gold = folder / "gold.spacy"
    options = [x.replace("GOLD", str(gold)) for x in options.split()]
    assert message in cli("distill", folder / "model", gold, tmp_path / "out", *options, code=1)
    assert not any(tmp_path.iterdir())
