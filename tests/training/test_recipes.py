import json
import re
from pathlib import Path

import pytest
import spacy
from thinc.api import Config
from tiny import EXAMPLE

LABELS = ("DISEASE", "LOCATION", "ORG", "PATHOGEN", "PERSON")
ROSTER = "member-1 member-2 distil self-train"
TWO = "--set recipe.members=2"


def stages(folder):
    return list(json.loads((folder / "model" / "meta.json").read_text())["lottery"]["seconds"])


def masked_stages(folder):
    configs = [folder / "stages" / name / "config.cfg" for name in stages(folder)]
    return [
        path.parent.name
        for path in configs
        if path.exists() and Config().from_disk(path)["paths"].get("mask")
    ]


def check_pipeline(folder, head):
    nlp = spacy.load(folder / "model")
    ner = nlp.get_pipe("lottery_ner")
    assert (ner.labels, type(ner.head).__name__) == (LABELS, head)
    assert all(weight.isfinite().all() for weight in ner.head.parameters())
    assert nlp("Cholera spread in Malawi.").has_annotation("ENT_IOB", require_complete=True)


@pytest.mark.parametrize(
    ("args", "head", "steps", "masked"),
    [
        ("relabel", "SoftmaxHead", "init clean mask weak finetune self-train", "weak"),
        ("quick", "SoftmaxHead", "init clean mask weak finetune self-train", "weak"),
        ("supervised", "SoftmaxHead", "init finetune", ""),
        ("smooth-bound", "SpanHead", "init finetune", ""),
        ("lottery --head span", "SpanHead", "init clean mask weak finetune", "weak"),
        ("lottery --mask none --head crf", "CRFHead", "init weak finetune", ""),
        ("bond", "SoftmaxHead", "init weak self-train finetune", ""),
        (f"roster {TWO}", "TwoPartHead", f"init {ROSTER} finetune", ""),
        (f"roster+lottery {TWO}", "TwoPartHead", f"init clean mask {ROSTER} finetune", ROSTER),
        ("needle+lottery", "CRFHead", "init clean mask weak finetune", "weak"),
        (
            f"needle --set recipe.mlm_epochs=1 --dev {EXAMPLE / 'test.conll'}",
            "CRFHead",
            "mlm-init mlm init clean weak finetune",
            "",
        ),
    ],
)
def test_each_recipe_ends_in_a_pipeline(train, tmp_path, args, head, steps, masked):
    train("--recipe", *args.split())
    assert stages(tmp_path / "run") == steps.split()
    assert masked_stages(tmp_path / "run") == masked.split()
    check_pipeline(tmp_path / "run", head)


@pytest.mark.parametrize(
    ("args", "head"), [("bond", "SoftmaxHead"), ("roster --set recipe.members=1", "TwoPartHead")]
)
def test_bond_and_roster_need_no_clean_data(train, tmp_path, args, head):
    train("--recipe", *args.split(), clean=None)
    assert stages(tmp_path / "run")[-1] == "self-train"
    check_pipeline(tmp_path / "run", head)


def test_controster_learns_foreign_types_and_predicts_only_the_users(train, tmp_path):
    (tmp_path / "a.conll").write_text("Ada\tB-PER\nspoke\tO\nWelsh\tB-MISC\n\n" * 4)
    (tmp_path / "b.conll").write_text("In\tO\nLyon\tB-GPE\ntoday\tB-DATE\n\n" * 4)
    train(
        *("--recipe", "controster+lottery", "--set", "recipe.members=1"),
        *("--out-of-domain", f"{tmp_path / 'a.conll'}::PER=PERSON"),
        *("--out-of-domain", f"{tmp_path / 'b.conll'}::GPE=LOCATION,DATE=O"),
    )
    run = tmp_path / "run"
    assert masked_stages(run) == ["warm-up", "member-1", "distil", "self-train"]
    backbone = spacy.load(run / "stages" / "out-of-domain-self-train" / "model")
    assert set(backbone.get_pipe("lottery_ner").labels) == {*LABELS, "MISC"}
    check_pipeline(run, "TwoPartHead")


def test_the_manuals_own_recipe_runs(train, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()
    (tmp_path / "mine.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    train("--code", tmp_path / "mine.py", "--recipe", "doubt_o", "--set", "recipe.o_weight=0.1")
    config = Config().from_disk(tmp_path / "run" / "stages" / "weak" / "config.cfg")
    assert config["training"]["before_update"]["loss"] == {"@losses": "weak_o.v1", "o_weight": 0.1}
    assert "weak_o" not in (tmp_path / "run" / "model" / "config.cfg").read_text()
    check_pipeline(tmp_path / "run", "SoftmaxHead")


@pytest.mark.parametrize(("clean", "costs"), [(EXAMPLE / "clean.conll", (2, 2)), (None, (0, 0))])
def test_entities_cost_something_only_for_a_model_that_sees_clean_data(
    train, cli, tmp_path, clean, costs
):
    train("--plan-only", recipe="bond", clean=clean)
    cli("stage", tmp_path / "run", "init-model")
    head = spacy.load(tmp_path / "run" / "stages" / "init" / "model").get_pipe("lottery_ner").head
    assert (head.entity_cost, head.split_cost) == costs
