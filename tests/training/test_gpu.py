"""The GPU against the CPU. Without CuPy and a CUDA device, these are skipped."""

import json

import pytest
import spacy
import torch
from pipeline.building import HEADS, SENTENCES, assert_same, make_nlp, part, scramble
from pipeline.building import train as update
from thinc.compat import has_cupy_gpu
from tiny import EXAMPLE, save_encoder

from spacy_lottery.lottery.mask import Mask
from spacy_lottery.pipeline.component import LotteryNER
from spacy_lottery.training.corpus import get_encoder, get_ner

pytestmark = pytest.mark.skipif(not has_cupy_gpu, reason="needs a GPU")
TEXTS = [*(EXAMPLE / "raw.txt").read_text().splitlines()[:40], "", " \n", " ".join(SENTENCES * 30)]


@pytest.fixture(autouse=True)
def back_to_the_cpu():
    yield
    spacy.require_cpu()


def weights(pipeline):
    spacy.require_cpu()
    return get_encoder(spacy.load(pipeline)).transformer.state_dict()


@pytest.mark.parametrize("head", HEADS)
def test_a_pipeline_finds_the_same_entities_on_both(encoder, tmp_path, head, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)  # in the span head's LSTM
    nlp = scramble(make_nlp(encoder, head))
    nlp.to_disk(tmp_path)
    expected = list(nlp.pipe(TEXTS))
    spacy.require_gpu()
    nlp = spacy.load(tmp_path)
    assert get_encoder(nlp).shim.device.type == "cuda"
    assert_same(nlp.pipe(TEXTS), expected)
    assert_same(map(nlp, TEXTS), expected)


@pytest.mark.parametrize("head", ["softmax", "two_part", "crf"])
def test_updates_give_the_same_weights_on_both(tmp_path, head):
    steady = save_encoder(tmp_path, hidden_dropout_prob=0, attention_probs_dropout_prob=0)

    def trained():
        nlp = make_nlp(steady, head)
        get_ner(nlp).head.dropout.p = 0.0
        # With a larger eps, Adam does not blow up the rounding in gradients near 0.
        return update(nlp, part("optimizers", "Adam", learn_rate=0.01, eps=1e-4, grad_clip=0.1))

    expected = trained()
    spacy.require_gpu()
    torch.testing.assert_close(trained(), expected, check_device=False, rtol=0, atol=2e-5)


@pytest.mark.parametrize(
    "recipe",
    [
        "quick",
        "smooth-bound",
        "bond",
        "roster+lottery --set=recipe.members=1",
        "needle --set=recipe.mlm_epochs=1",
    ],
)
def test_each_recipe_ends_in_a_pipeline_for_the_cpu(train, encoder, tmp_path, recipe):
    train("--gpu-id=0", "--recipe", *recipe.split())
    assert all(weight.isfinite().all() for weight in weights(tmp_path / "run" / "model").values())
    doc = spacy.load(tmp_path / "run" / "model")("Cholera spread in Malawi.")
    assert doc.has_annotation("ENT_IOB", require_complete=True)


def test_the_default_learns_and_the_commands_use_its_model(train, cli, tmp_path):
    settings = ["--gpu-id=0", "--set=*.rate=0.005", "--set=finetune.budget.epochs=12", "--report"]
    train(*settings, test=EXAMPLE / "test.conll")
    model, scores = tmp_path / "run" / "model", {}
    for gpu in (-1, 0):
        spacy.require_cpu()
        output = tmp_path / f"scores{gpu}.json"
        cli("evaluate", model, EXAMPLE / "test.conll", "--output", output, f"--gpu-id={gpu}")
        scores[gpu] = json.loads(output.read_text())["ents_f"]
    assert scores[0] > 0.15  # an untrained head scores about 0.01
    assert scores[0] == pytest.approx(scores[-1], abs=0.02)
    cli("predict", model, EXAMPLE / "raw.txt", tmp_path / "found.jsonl", "--gpu-id=0")
    assert '"label"' in (tmp_path / "found.jsonl").read_text()
    cli("suggest", model, EXAMPLE / "raw.txt", tmp_path / "next.jsonl", "-n", 5, "--gpu-id=0")
    assert len((tmp_path / "next.jsonl").read_text().splitlines()) == 5


def test_a_hard_mask_holds_its_weights(train, cli, tmp_path):
    train("--gpu-id=0", "--mask=hard", "--ratio=0.3", "--ranking=layers", recipe="lottery")
    cli("stage", tmp_path / "run", "init-model")
    stages = tmp_path / "run" / "stages"
    start, after = weights(stages / "init" / "model"), weights(stages / "weak" / "model")
    mask = Mask.load(stages / "mask" / "mask.safetensors")
    for name, safe in mask.safe.items():
        assert torch.equal(start[name][~safe], after[name][~safe])
    name = "encoder.layer.0.output.dense.weight"
    assert (start[name] != after[name])[mask.safe[name]].all()


@pytest.mark.parametrize(("first", "then"), [(0, 0), (0, -1), (-1, 0)])
def test_a_stopped_stage_goes_on_with_either_device(train, tmp_path, monkeypatch, first, then):
    monkeypatch.setenv("SPACY_LOTTERY_CHECKPOINT_SECONDS", "0")
    get_loss = LotteryNER.get_loss

    def interrupted(self, *batch):
        if len(self.losses) == 4:
            raise KeyboardInterrupt
        return get_loss(self, *batch)

    with monkeypatch.context() as patch:
        patch.setattr(LotteryNER, "get_loss", interrupted)
        train(f"--gpu-id={first}", recipe="lottery", code=130)
    spacy.require_cpu()
    assert "Going on after step 4" in train(f"--gpu-id={then}", recipe="lottery")
    if first == then:
        train("--gpu-id=0", recipe="lottery", output=tmp_path / "whole")
        resumed, whole = (weights(tmp_path / run / "model") for run in ("run", "whole"))
        torch.testing.assert_close(resumed, whole, rtol=0, atol=1e-5)
