import json
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import spacy
import torch
from tiny import EXAMPLE
from transformers import AutoModel

from spacy_lottery import data
from spacy_lottery.lottery.mask import Mask
from spacy_lottery.training.api import train as train_in_python

CONFIGS = Path(__file__).parents[2] / "configs"


def weights(folder):
    nlp = spacy.load(folder)
    head = nlp.get_pipe("lottery_ner").head.state_dict()
    encoder = nlp.get_pipe("transformer").model.transformer.state_dict()
    return encoder | {f"head.{name}": value for name, value in head.items()}


def same(a, b):
    return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)


def redone(output):
    return re.findall(r"^\[([\w-]+)\]$", output, flags=re.M)


def test_a_model_learns_and_is_scored_like_evaluate(train, cli, tmp_path):
    settings = ["--set", "*.rate=0.005", "--set", "finetune.budget.epochs=12"]
    output = train(*settings, test=EXAMPLE / "test.conll")
    assert re.search(r"p = 0\.\d+, from the label distributions", output)
    assert re.search(r"layer 1 +\d+\.\d%", output)
    model = tmp_path / "run" / "model"
    cli("evaluate", model, EXAMPLE / "test.conll", "--output", tmp_path / "scores.json")
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert scores["ents_f"] > 0.15  # an untrained head scores about 0.01
    nlp = spacy.load(model)
    assert nlp.pipe_names == ["transformer", "lottery_ner"]
    assert nlp.meta["performance"]["ents_f"] == pytest.approx(scores["ents_f"])
    entities = [ent for doc in nlp.pipe(["Cholera spread in Malawi."] * 2) for ent in doc.ents]
    assert entities and all(0 < ent._.confidence <= 1 for ent in entities)


def test_the_shipped_configs_give_the_same_model_under_plain_spacy_train(
    train, cli, encoder, weak, tmp_path
):
    train(recipe="lottery")
    clean, scores, mask = tmp_path / "clean.spacy", tmp_path / "scores", tmp_path / "mask"

    def spacy_train(config, model, corpus, *options):
        command = [sys.executable, "-m", "spacy", "train", CONFIGS / f"{config}.cfg"]
        paths = ["--output", tmp_path / config, "--paths.model", model, "--paths.train", corpus]
        subprocess.run([*command, *paths, "--budget.epochs", "1", *options], check=True)
        return tmp_path / config / "model-last"

    cli("convert", EXAMPLE / "clean.conll", clean)
    cli("init-model", tmp_path / "init", "--data", clean, "--data", weak, "--encoder", encoder)
    spacy_train("clean", tmp_path / "init", clean, "--paths.importance", scores)
    cli("mask", scores, mask, "--clean", clean, "--weak", weak)
    backbone = spacy_train("weak", tmp_path / "init", weak, "--paths.mask", mask)
    final = weights(spacy_train("finetune", backbone, clean))
    assert same(final, weights(tmp_path / "run" / "model"))
    assert same(final, weights(tmp_path / "finetune" / "model-best"))


def test_the_weak_stage_starts_from_the_first_weights_and_moves_only_safe_ones(
    train, cli, tmp_path
):
    output = train("--mask", "hard", "--ratio", "0.3", "--ranking", "layers")
    assert "p = 0.300, from the settings" in output
    stages = tmp_path / "run" / "stages"
    assert not (stages / "init" / "model").exists()  # a finished run has no need of it
    encoder_file = Path("model", "transformer", "model")
    assert (stages / "self-train" / encoder_file).samefile(stages.parent / encoder_file)
    cli("stage", tmp_path / "run", "init-model")
    start, after = weights(stages / "init" / "model"), weights(stages / "weak" / "model")
    mask = Mask.load(stages / "mask" / "mask.safetensors")
    for name, safe in mask.safe.items():
        assert torch.equal(start[name][~safe], after[name][~safe])
    name = "encoder.layer.0.output.dense.weight"
    assert (start[name] != after[name])[mask.safe[name]].all()
    assert not torch.equal(start["head.output.weight"], after["head.output.weight"])


@pytest.mark.parametrize(
    ("args", "frozen"),
    [
        ("--recipe quick", True),
        ("--recipe lottery --set *.training.before_update.frozen=0.5", True),
        ("--recipe quick --set *.training.before_update.frozen=0.4", False),  # of two layers
        ("--recipe relabel", False),
    ],
)
def test_frozen_layers_keep_their_pretrained_weights(train, encoder, tmp_path, args, frozen):
    train(*args.split())
    final = weights(tmp_path / "run" / "model")
    pretrained = AutoModel.from_pretrained(encoder, add_pooling_layer=False).state_dict()
    kept = {name for name, value in pretrained.items() if torch.equal(value, final[name])}
    lower = {name for name in pretrained if ".layer.1." not in name}
    assert kept == (lower if frozen else set())


def test_only_what_changed_is_redone(train, tmp_path):
    train = partial(train, recipe="lottery")
    assert redone(train()) == ["init", "clean", "mask", "weak", "finetune"]
    assert redone(train()) == []
    assert redone(train(dev=EXAMPLE / "test.conll")) == []
    meta = json.loads((tmp_path / "run" / "model" / "meta.json").read_text())
    assert meta["lottery"]["calibration"]["fitted_on"] == "dev"
    assert redone(train("--ratio", "0.5")) == ["mask", "weak", "finetune"]
    assert redone(train("--ratio", "0.5", "--set", "finetune.rate=1e-4")) == ["finetune"]
    shutil.rmtree(tmp_path / "run" / "stages" / "finetune" / "model")
    assert redone(train("--ratio", "0.5", "--set", "finetune.rate=1e-4")) == ["finetune"]
    other = train("--ratio", "0.5", clean=EXAMPLE / "test.conll")
    assert redone(other) == ["clean", "mask", "weak", "finetune"]


def test_a_seed_decides_the_result_in_python_too(train, encoder, tmp_path):
    train(weak=None, seed=3)
    models = [
        train_in_python(
            tmp_path / f"seed {seed} é%",
            clean=EXAMPLE / "clean.conll",
            encoder=encoder,
            seed=seed,
            overrides={"finetune.budget.epochs": 1},
        )
        for seed in (3, 4)
    ]
    assert [same(weights(m), weights(tmp_path / "run" / "model")) for m in models] == [True, False]


def test_the_model_holds_neither_the_training_text_nor_its_paths(train, tmp_path):
    clean = tmp_path / "private.conll"
    clean.write_text("Patient\tO\nZyxwvuts\tB-PERSON\nrecovered\tO\n")
    dev = tmp_path / "dev.conll"
    dev.write_text("Nurse\tO\nZyxwvutsen\tB-PERSON\nleft\tO\n")
    train(clean=clean, weak=None, dev=dev)
    files = [path for path in (tmp_path / "run" / "model").rglob("*") if path.is_file()]
    assert len(files) > 5
    for path in files:
        assert b"Zyxwvuts" not in path.read_bytes()
        assert bytes(tmp_path) not in path.read_bytes()


def test_dev_sentences_leave_the_training_data_and_score_each_stage(train, tmp_path):
    dev = tmp_path / "dev.conll"
    dev.write_text("\n\n".join((EXAMPLE / "clean.conll").read_text().split("\n\n")[:7]))
    output = train(dev=dev)
    assert "Removed 7 dev and test sentences from the clean data." in output
    assert output.count("dev F1") == 4
    meta = spacy.load(tmp_path / "run" / "model").meta["lottery"]
    assert (meta["data"]["clean"]["sentences"], meta["scored_on"]) == (93, "dev")


def test_a_test_sentence_inside_a_longer_text_is_removed_too(train, tmp_path):
    text = "Doctors in Lagos saw cholera (again). Nurses in Accra saw none at all."
    spans = [[11, 16, "LOCATION"], [48, 53, "LOCATION"]]
    (tmp_path / "weak.jsonl").write_text(json.dumps({"text": text, "label": spans}))
    words = "Doctors in Lagos saw cholera ( again ) ."
    rows = [f"{word}\t{'B-LOCATION' if word == 'Lagos' else 'O'}\n" for word in words.split()]
    (tmp_path / "test.conll").write_text("".join(rows))
    output = train("--plan-only", weak=tmp_path / "weak.jsonl", test=tmp_path / "test.conll")
    assert "Removed 1 dev and test sentences from the weak data." in output
    (kept,) = data.read_docs(tmp_path / "run" / "corpus" / "weak.spacy", data.blank("en"))
    assert (kept.text, kept.ents[0].text) == ("Nurses in Accra saw none at all.", "Accra")


def test_whole_documents_are_trained_on_as_sentences(train, tmp_path):
    sentence = "Doctors in Lagos reported cholera on Monday. "
    spans = [[i * len(sentence) + 11, i * len(sentence) + 16, "LOCATION"] for i in range(40)]
    clean = tmp_path / "clean.jsonl"
    clean.write_text(json.dumps({"text": sentence * 40, "label": spans}))
    assert "step 5/5" in train(clean=clean, weak=None)  # 40 sentences in batches of 8


def test_a_backbone_is_carried_over_to_other_labels(train, cli, tmp_path):
    train(recipe="lottery")
    backbone = tmp_path / "run" / "stages" / "weak" / "model"
    cli("init-model", tmp_path / "new", "--from", backbone, "--labels", "ANIMAL,ORG")
    old, new = weights(backbone), weights(tmp_path / "new")
    # O, then B- and I- for each label. ORG was the third of five.
    assert torch.equal(new["head.output.weight"][[0, 3, 4]], old["head.output.weight"][[0, 5, 6]])
    assert all(torch.equal(old[name], new[name]) for name in old if not name.startswith("head."))
    train("--from", backbone, weak=None, encoder=None, output=tmp_path / "again")
    assert same(weights(tmp_path / "again" / "model"), weights(tmp_path / "run" / "model"))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--recipe nope", "Unknown recipe 'nope'"),
        ("--recipe roster --head span", "cannot use the span head"),
        ("--recipe needle --head softmax", "It works with: crf"),
        ("--recipe bond --head crf", "cannot use the crf head"),
        ("--head nope", "Unknown head 'nope'"),
        ("--recipe supervised --mask soft", "no use for --mask"),
        ("--recipe supervised+lottery", "no use for +lottery"),
        ("--mask none --ratio 0.5", "no use for --ratio"),
        ("--mask firm", "Unknown mask 'firm'"),
        ("--ratio 1.5", "must be in (0, 1]"),
        (f"--out-of-domain {EXAMPLE / 'test.conll'}", "no use for --out-of-domain"),
        ("--set weak.training.max_step=5", "no setting training.max_step"),
        ("--set weak.budget.epochs=many", "Bad setting"),
        ("--set finetune.budget.epochs=-1", "must be positive"),
        ("--set waek.budget.epochs=5", "names no stage"),
        ("--set recipe.members=5", "no setting members"),
        ("--recipe roster --set recipe.members=0", "at least one member"),
        ("--recipe roster --set member-2.training.before_update.loss.q=3", "q must be in [0, 1]"),
        ("--set weak.training.before_update.frozen=1", "from 0 to under 1"),
        ("--set weak.training.before_update.frozen=-0.5", "from 0 to under 1"),
        ("--from nowhere", "not a spaCy pipeline"),
        ("--code mine", "not a Python file"),
        ("--head vector", "finds no entity"),
        ('--set weak.training.before_update.loss={"@losses":"nope"}', "nope"),
        ("--recipe relabel --head crf", "It works with: softmax"),
        ("--set self-train.corpora.train.refiner.hide=1", "0 <= hide < 1"),
        ("--encoder ./no/such/folder", "neither a model's folder nor"),
        ("--output a$b", "cannot hold the $"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(train, tmp_path, args, message):
    assert message in train(*args.split(), code=1)
    assert not (tmp_path / "run").exists()


def test_the_default_recipe_suits_the_data_and_the_head(train):
    assert "Recipe relabel:" in train("--plan-only")
    assert "With the span head, the recipe is lottery." in train("--plan-only", head="span")
    assert "With no weak data, the recipe is supervised." in train("--plan-only", weak=None)


def test_the_plan_takes_a_refiner_of_the_users_own(train):
    def build(members: int):
        return lambda nlp, corpus, step: None

    spacy.registry.misc.register("test_votes.v1", func=build)
    setting = 'finetune.corpora.train.refiner={"@misc":"test_votes.v1","members":3}'
    assert "That should take" in train("--plan-only", "--set", setting, weak=None)


def test_the_plan_comes_first_and_the_libraries_are_silent(train, tmp_path):
    output = train("--report", "--set", "self-train.budget.limit=40", test=EXAMPLE / "test.conll")
    planned = re.findall(r"^  ([\w-]+) +(\d+) steps on +(\d+) sentences", output, flags=re.M)
    assert planned == [
        ("clean", "13", "100"),
        ("weak", "4", "120"),
        ("finetune", "13", "100"),
        ("self-train", "2", "40"),
    ]
    assert re.findall(r"step (\d+)/\1 ", output) == [steps for _, steps, _ in planned]
    assert output.index("That should take") < output.index("[init]")
    assert not re.search("Pipeline:|Initial learn|Saved pipeline|Loading weights", output)
    assert output.endswith(f"nlp = spacy.load({str(tmp_path / 'run' / 'model')!r})\n")
    stages = json.loads((tmp_path / "run" / "report.json").read_text())["training"]["stages"]
    assert [stage["losses"][-1][0] for stage in stages if stage["losses"]] == [13, 4, 13, 2]
    assert "To be trained" not in train(
        "--set", "self-train.budget.limit=40", test=EXAMPLE / "test.conll"
    )
    assert not (tmp_path / "run" / "report.html").exists()


def test_a_run_delivers_the_clean_model_if_dev_data_shows_harm(train, tmp_path):
    dev = EXAMPLE / "test.conll"
    learn = ["--set", "clean.rate=0.005", "--set", "clean.budget.epochs=12"]
    assert "clean-only model is the result" in train(*learn, recipe="lottery", dev=dev)
    run = tmp_path / "run"
    assert same(weights(run / "model"), weights(run / "stages" / "clean" / "model"))
    about = spacy.load(run / "model").meta["lottery"]
    assert (about["stage"], about["calibration"]["fitted_on"]) == ("clean", "dev")


def test_likely_mistakes_are_pointed_out(train, tmp_path):
    other = tmp_path / "other.conll"
    other.write_text("Ada\tB-PER\nspoke\tO\n")
    output = train("--plan-only", test=other, lang="de", encoder=None)
    assert "the test data has PER, which the model will never predict" in output
    assert "the default encoder is English" in output
    for recipe, fate in {"relabel": "only the weak labels teach", "bond": "fine-tuning"}.items():
        output = train("--plan-only", weak=other, recipe=recipe)
        assert f"the clean data has no PER, so {fate}" in output
    assert "needle calibrates" in train(dev=other, recipe="needle", code=1)
    assert "Cannot use GPU 99" in train("--gpu-id", "99", code=1)


def test_bad_data_is_refused(train, tmp_path):
    assert "needs weak data" in train(weak=None, recipe="lottery", code=1)
    assert "needs clean data" in train(clean=None, code=1)
    other = tmp_path / "other.conll"
    other.write_text("Flu\tB-Disease\nspread\tO\n")
    assert "differs only in case" in train(weak=other, code=1)
    assert "no label 'ILL' to rename" in train(weak=f"{other}::ILL=DISEASE", code=1)
    other.write_text("Flu\tO\nspread\tO\n")
    assert "no entity" in train(weak=other, code=1)


def test_nothing_of_the_users_is_overwritten(train, cli, encoder, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("keep")
    assert "not a spacy-lottery run" in train(output=tmp_path / "mine", code=1)
    init = ["init-model", tmp_path / "mine", "--labels", "A", "--encoder", encoder]
    assert "not a spacy-lottery pipeline" in cli(*init, code=1)
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["notes.txt"]
    train(weak=None)
    assert "would overwrite" in train(clean=tmp_path / "run" / "corpus" / "clean.spacy", code=1)
    assert "would overwrite" in train("--from", tmp_path / "run" / "model", encoder=None, code=1)


def test_a_failed_run_leaves_the_previous_model(train, tmp_path):
    train(weak=None)
    before = weights(tmp_path / "run" / "model")
    assert "no longer finite" in train("--set", "finetune.rate=1e30", weak=None, code=1)
    assert same(before, weights(tmp_path / "run" / "model"))
