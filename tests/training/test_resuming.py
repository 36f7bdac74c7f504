import json
import re
import resource
import shutil
from pathlib import Path

import pytest
from tiny import EXAMPLE

from spacy_lottery.pipeline.component import LotteryNER
from spacy_lottery.training import teachers
from spacy_lottery.training.folders import claim

SHORT = ["--set=*.budget.epochs=2", "--set=*.budget.limit=24", "--set=*.budget.batch_size=8"]


@pytest.fixture(autouse=True)
def always_due(monkeypatch):
    monkeypatch.setenv("SPACY_LOTTERY_CHECKPOINT_SECONDS", "0")


@pytest.fixture
def interrupt(train, monkeypatch):
    """Train, with Ctrl-C in the fifth step of the first stage that has not had one yet."""
    get_loss = LotteryNER.get_loss

    def run(*args, **options):
        begun = []

        def interrupted(self, *batch):
            begun.extend([self] * (not self.losses))
            if self in begun and len(self.losses) == 4:
                raise KeyboardInterrupt
            return get_loss(self, *batch)

        with monkeypatch.context() as patch:
            patch.setattr(LotteryNER, "get_loss", interrupted)
            return train(*SHORT, *args, code=130, **options)

    return run


def results(run):
    names = ("stages/*/*.safetensors", "model/*/model")
    found = {p.relative_to(run): p.read_bytes() for name in names for p in run.glob(name)}
    steps = run.glob("stages/*/done.json")
    return found | {p.relative_to(run): json.loads(p.read_text()).get("losses") for p in steps}


def test_a_run_that_stops_in_every_stage_equals_one_that_never_does(train, interrupt, tmp_path):
    train(*SHORT, output=tmp_path / "whole")
    output = "".join(interrupt() for _ in range(4)) + train(*SHORT)
    assert re.findall(r"Going on after step (\d+)", output) == ["4"] * 4
    assert output.count("Relabelling") == 2
    assert results(tmp_path / "run") == results(tmp_path / "whole")
    assert not list(tmp_path.glob("run/stages/*/checkpoint.pt"))


@pytest.mark.parametrize("recipe", ["relabel", "quick", "roster"])
def test_a_teacher_predicts_once_and_its_kept_labels_change_nothing(
    train, tmp_path, monkeypatch, recipe
):
    passes, predict = [], teachers.predict_scores
    monkeypatch.setattr(teachers, "predict_scores", lambda *x: passes.append(x) or predict(*x))
    short = [*SHORT, "--set=*.budget.epochs=1", *["--set=recipe.members=2"] * (recipe == "roster")]
    train(*short, recipe=recipe)
    first = results(tmp_path / "run")
    assert len(passes) == 2
    assert not list(tmp_path.glob("run/stages/*/predictions"))
    (tmp_path / "run" / "stages" / "self-train" / "done.json").unlink()
    train(*short, recipe=recipe)
    assert len(passes) == 4
    assert results(tmp_path / "run") == first


def test_a_trimmed_pipeline_is_made_again_after_the_stage_that_it_comes_from(train, tmp_path):
    args = "--set=*.budget.limit=8", "--set=recipe.mlm_epochs=1"
    train(*args, recipe="needle")
    shutil.rmtree(tmp_path / "run" / "stages" / "mlm")
    output = train(*args, recipe="needle")
    assert "[mlm]" in output and "finetune: up to date" in output


def test_a_checkpoint_serves_only_the_same_work(train, interrupt, tmp_path):
    interrupt(weak=None)
    checkpoint = tmp_path / "run" / "stages" / "finetune" / "checkpoint.pt"
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    assert f"{checkpoint} is damaged" in train(*SHORT, weak=None, code=1)
    assert "Going on" not in train(*SHORT, "--set=finetune.rate=1e-4", weak=None)


def test_a_damaged_file_of_a_run_is_named(train, cli, tmp_path):
    run = tmp_path / "run"
    train(*SHORT, weak=None)
    predict = ["predict", run / "model", EXAMPLE / "raw.txt", tmp_path / "out.jsonl"]
    for name, command in [
        ("model/lottery_ner/model", predict),
        ("stages/finetune/done.json", ["stage", run, "evaluate"]),
        ("run.json", ["stage", run, "evaluate"]),
    ]:
        (run / name).write_bytes((run / name).read_bytes()[:40])
        assert re.search(
            f"Error: {run / name.removesuffix('/model')}.*damaged", cli(*command, code=1)
        )


def test_a_stage_with_the_users_own_parts_starts_over(interrupt, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()
    (tmp_path / "mine.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    interrupt("--code", tmp_path / "mine.py", recipe="doubt_o")
    assert not list(tmp_path.glob("run/stages/*/checkpoint.pt"))


@pytest.mark.parametrize(
    ("size", "file"), [(300_000, "transformer/model"), (560_000, "checkpoint")]
)
def test_a_full_disk_ends_in_one_message_and_costs_nothing(train, tmp_path, size, file):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        output = train(*SHORT, weak=None, code=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert re.search(f"Error: Could not write .*{file}", output)
    train(*SHORT, weak=None)
    assert not list(tmp_path.glob("run/**/*.tmp"))


def test_two_runs_cannot_share_a_folder(train, cli, tmp_path):
    with claim(tmp_path / "run"):
        assert "Another run is working in" in train(code=1)
        assert "Another run is working in" in cli("stage", tmp_path / "run", "clean", code=1)
    assert not (tmp_path / "run").exists()


def test_what_a_run_killed_at_its_very_start_leaves_is_no_obstacle(train, tmp_path):
    (tmp_path / "run").mkdir()
    for name in (".run.lock", ".run.json.123.tmp"):
        (tmp_path / "run" / name).touch()
    train("--plan-only")
    assert not list(tmp_path.glob("run/.*.tmp"))
