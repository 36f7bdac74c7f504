import numpy
import pytest
import torch
from pipeline.building import encoder_weights, examples, make_nlp, part, train
from thinc.api import Adam, Optimizer
from torch.testing import assert_close

from spacy_lottery.errors import LotteryError
from spacy_lottery.lottery import importance
from spacy_lottery.lottery.files import load_tensors
from spacy_lottery.lottery.mask import Mask, make_mask

EMBEDDINGS = "embeddings.word_embeddings.weight"


@pytest.fixture(params=["ours", "thinc"])
def adam(request):
    if request.param == "ours":
        return lambda rate=1e-3, L2=0.1: part("optimizers", "Adam", learn_rate=rate, L2=L2)
    return lambda rate=1e-3, L2=0.1: Adam(rate, L2=L2, use_averages=False)


@pytest.fixture(scope="module")
def scores(encoder):
    torch.manual_seed(0)
    weights = encoder_weights(make_nlp(encoder))
    return {name: torch.rand(x.shape) + 0.1 for name, x in weights.items() if "pooler" not in name}


@pytest.fixture
def masked(tmp_path):
    def wrap(inner, mask):
        mask.save(tmp_path / "mask")
        return part("optimizers", "masked", inner=inner, path=str(tmp_path / "mask"))

    return wrap


@pytest.mark.parametrize(
    ("name", "shape", "rate", "decay"),
    [("w", (5, 7), 0.01, 0.1), ("b", (35,), 0.01, 0.0), ("head.w", (5, 7), 0.1, 0.1)],
)
def test_fused_adam_equals_adamw(name, shape, rate, decay):
    torch.manual_seed(0)
    theirs = torch.randn(shape, requires_grad=True)
    weights = theirs.detach().numpy().copy()
    adamw = torch.optim.AdamW([theirs], rate, (0.8, 0.98), 1e-6, decay)
    ours = part("optimizers", "Adam", learn_rate=0.01, L2=0.1, beta1=0.8, beta2=0.98, eps=1e-6)
    for size in (0.01, 5.0, 0.0, 0.05, 30.0):  # on both sides of the clipping
        theirs.grad = size * torch.randn(shape)
        weights, gradient = ours((0, name), weights, theirs.grad.numpy().copy())
        torch.nn.utils.clip_grad_norm_([theirs], 1.0)
        adamw.step()
        assert not gradient.any()
    numpy.testing.assert_allclose(weights, theirs.detach(), atol=2e-6, rtol=0)


def test_importance_is_the_sum_of_equation_1(encoder, adam, tmp_path):
    nlp, path = make_nlp(encoder), tmp_path / "importance"
    starts = encoder_weights(nlp)
    sums = {}

    def add(name, parameter):
        sums[name] = sums.get(name, 0) + starts[name].abs() * parameter.grad.to_dense().abs()

    for name, parameter in nlp.get_pipe("transformer").model.transformer.named_parameters():
        parameter.register_post_accumulate_grad_hook(lambda x, name=name: add(name, x))
    recorder = part("optimizers", "record_importance", inner=adam(), path=str(path), last_step=4)
    train(nlp, recorder, steps=4)
    assert not path.exists()
    train(nlp, recorder, steps=1)
    assert 0 < sums[EMBEDDINGS].any(1).sum() < 100
    assert_close(load_tensors(path, importance.FORMAT)[0], sums, atol=1e-9, rtol=1e-4)


def test_a_hard_mask_freezes_the_unsafe_weights_and_never_the_head(encoder, adam, scores, masked):
    nlp, mask = make_nlp(encoder), make_mask(scores, 0.5, "hard")
    before = encoder_weights(nlp)
    head = nlp.get_pipe("lottery_ner").head.output.weight
    first_head = head.detach().clone()
    optimizer = masked(adam(), mask)
    for _ in range(4):
        nlp.update(examples(nlp), sgd=optimizer)
        optimizer.step_schedules()
    after = encoder_weights(nlp)
    for name, safe in mask.safe.items():
        moved = after[name].view(torch.int32) != before[name].view(torch.int32)
        assert not moved[~safe].any(), name
        assert moved[safe].any(), name
    assert (head != first_head).all()


def test_a_mask_of_ones_equals_plain_adam(encoder, adam, scores, masked):
    ones = train(make_nlp(encoder), masked(adam(), make_mask(scores, 1.0, "hard")))
    assert_close(ones, train(make_nlp(encoder), adam()), atol=0, rtol=0)


@pytest.mark.parametrize("safe", [[True, False], [True, True], [False, False]])
def test_a_soft_mask_scales_the_step(adam, masked, safe):
    def distance(optimizer):
        weights = numpy.zeros(2, dtype="f")
        for size in (0.3, 0.1, -0.05, 0.2):
            weights, _ = optimizer((0, "w"), weights, numpy.full(2, size, dtype="f"))
        return weights

    mask = Mask({"w": torch.tensor(safe)}, (0.9, 0.1))
    ratios = distance(masked(adam(L2=0.0), mask)) / distance(adam(L2=0.0))
    assert ratios == pytest.approx([0.9 if x else 0.1 for x in safe], rel=1e-3)


def test_a_soft_mask_scales_the_encoders_step(encoder, scores, masked):
    def first_step(wrap):
        nlp = make_nlp(encoder)
        optimizer = part("optimizers", "Adam", learn_rate=0.01, eps=1e-20)
        before, after = encoder_weights(nlp), train(nlp, wrap(optimizer), steps=1)
        return {name: after[name] - before[name] for name in scores if "key.bias" not in name}

    mask = make_mask(scores, 0.5, "soft")
    plain = first_step(lambda inner: inner)
    expected = {name: x * torch.where(mask.safe[name], 0.9, 0.1) for name, x in plain.items()}
    assert_close(first_step(lambda inner: masked(inner, mask)), expected, atol=1e-5, rtol=0)


def test_wrappers_share_the_inner_optimizers_rate(adam, masked, tmp_path):
    inner = adam([0.0, 0.5, 0.25])
    outer = masked(inner, Mask({}, (1.0, 0.0)))
    outer = part("optimizers", "record_importance", inner=outer, path=str(tmp_path), last_step=9)
    assert isinstance(outer, Optimizer)
    assert outer.averages is None
    for rate in (0.0, 0.5, 0.25):
        assert outer.learn_rate == inner.learn_rate == rate
        outer.step_schedules()
    outer.learn_rate = 0.125
    assert inner.learn_rate == 0.125


def test_no_path_means_no_wrapper(adam):
    inner = adam()
    assert part("optimizers", "masked", inner=inner, path=None) is inner
    assert part("optimizers", "record_importance", inner=inner, path=None, last_step=1) is inner


def test_a_mask_that_is_never_used_is_an_error(adam, scores, masked):
    optimizer = masked(adam(), make_mask(scores, 0.5))
    optimizer.step_schedules()
    with pytest.raises(LotteryError, match="no gradient reached"):
        optimizer.step_schedules()


OTHER_ENCODERS = {
    "larger vocabulary": lambda scores: scores | {EMBEDDINGS: torch.ones(3000, 32)},
    "more layers": lambda scores: scores | {"encoder.layer.2.output.dense.bias": torch.ones(32)},
    "fewer layers": lambda scores: {k: x for k, x in scores.items() if ".1." not in k},
    "other names": lambda scores: {"model." + name: x for name, x in scores.items()},
}


@pytest.mark.parametrize("other", OTHER_ENCODERS)
def test_a_mask_for_another_encoder_is_refused(encoder, scores, masked, other):
    mask = make_mask(OTHER_ENCODERS[other](scores), 0.5)
    optimizer = masked(part("optimizers", "Adam", learn_rate=1e-3), mask)
    with pytest.raises(LotteryError, match="made for another encoder"):
        train(make_nlp(encoder), optimizer, steps=1)
