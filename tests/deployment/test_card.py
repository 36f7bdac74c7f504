import json

import spacy
from spacy.cli.package import package
from tiny import EXAMPLE

from spacy_lottery.deployment.card import write_card


def test_a_run_ends_with_a_calibration_and_a_card_that_is_packaged(cli, encoder, tmp_path):
    sentences = (EXAMPLE / "test.conll").read_text().split("\n\n")
    options = ["--encoder", encoder, "--output", tmp_path / "run", "--set", "*.budget.epochs=1"]
    for i, role in enumerate(["clean", "dev", "test"]):
        (tmp_path / role).write_text("\n\n".join(sentences[10 * i : 10 * i + 10]))
        options += [f"--{role}", tmp_path / role]
    cli("train", *options, "--set", "*.rate=0.01")
    model = tmp_path / "run" / "model"
    nlp = spacy.load(model)
    about, stored = nlp.meta["lottery"]["calibration"], nlp.get_pipe("lottery_ner").calibration
    assert (about["fitted_on"], about["slope"], about["bias"]) == ("dev", *stored)
    card = (model / "README.md").read_text()
    assert f"| {100 * nlp.meta['performance']['ents_f']:.1f} |" in card
    assert "| Recipe | supervised |" in card and "| clean | 10 |" in card
    assert all(label in card for label in nlp.pipe_labels["lottery_ner"])
    package(model, tmp_path, create_sdist=False, silent=True)
    assert next(tmp_path.glob("en_*/README.md")).read_text() == card


def test_labels_stay_text_and_what_is_missing_is_left_out(tmp_path):
    meta = {"labels": {"ner": ["a|b", "<img>", "[x](y)", "_z_", "WORK_OF\nART"]}}
    (tmp_path / "meta.json").write_text(json.dumps(meta))
    write_card(tmp_path)
    card = (tmp_path / "README.md").read_text()
    assert r"Labels: \<img\>, WORK_OF ART, \[x\](y), \_z\_, a\|b." in card
    assert "Not scored" in card and "confidence" not in card and "## Data" not in card
