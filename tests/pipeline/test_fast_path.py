import pytest
import torch
import transformers
from pipeline.building import encoder_weights, examples, make_nlp, part, train
from tiny import save_encoder
from torch.testing import assert_close

from spacy_lottery.pipeline import attention, shim
from spacy_lottery.pipeline.dropout import PooledDropout, dropout
from spacy_lottery.training.freezing import freeze

LENGTHS = [7, 60, 1, 19, 33, 7, 14]
# Large initial weights make attention far from uniform, so that a wrong mask shows.
SETTINGS = {
    "distilbert": {"hidden_dim": 64},
    "electra": {"embedding_size": 16},
    "modernbert": {
        "local_attention": 8,
        **dict.fromkeys(["bos_token_id", "cls_token_id"], 0),
        **dict.fromkeys(["eos_token_id", "sep_token_id"], 2),
    },
    "deberta-v2": {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
}


def load(folder):
    return part("architectures", "Encoder", name=str(folder)).initialize()


def without_dropout(model):
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    return model


def random_ids():
    return torch.randint(5, 300, (sum(LENGTHS),), generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("model_type", [*shim.PACKED_TYPES, "deberta-v2"])
def test_outputs_and_gradients_match_the_plain_pass(tmp_path, model_type):
    settings = {"initializer_range": 0.2, **SETTINGS.get(model_type, {})}
    folder = save_encoder(tmp_path, model_type, **settings)
    fast = load(folder)
    packed = fast.transformer.config._attn_implementation == attention.NAME
    assert packed == (model_type != "deberta-v2")
    without_dropout(fast.transformer)
    plain = transformers.AutoModel.from_pretrained(folder, attn_implementation="eager").eval()
    ids = random_ids()
    expected = torch.cat([plain(row[None]).last_hidden_state[0] for row in ids.split(LENGTHS)])

    for is_train in (False, True):
        hidden = fast.shim.encode(ids, LENGTHS, train=is_train, bf16=False)
        assert_close(hidden, expected, atol=5e-5, rtol=0)
    d_hidden = torch.randn(expected.shape, generator=torch.Generator().manual_seed(1)) / 10
    hidden.backward(d_hidden)
    expected.backward(d_hidden)
    ours = {name: x.grad for name, x in fast.transformer.named_parameters() if x.grad is not None}
    theirs = {name: x.grad for name, x in plain.named_parameters() if x.grad is not None}
    assert len(theirs) > 10
    assert_close({name: x.to_dense() for name, x in ours.items()}, theirs, atol=2e-4, rtol=1e-3)

    reloaded = part("architectures", "Encoder", name="unused").from_bytes(fast.to_bytes())
    hidden = reloaded.shim.encode(ids, LENGTHS, train=False, bf16=False)
    assert_close(hidden, expected, atol=5e-5, rtol=0)


@pytest.fixture
def any_bf16(monkeypatch):
    monkeypatch.setattr(shim, "has_bf16", lambda device: True)
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():  # oneDNN's kernels refuse such a CPU
        linear = torch.nn.functional.linear
        monkeypatch.setattr(torch.ops.mkldnn, "_reorder_linear_weight", lambda weight: weight)
        monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", lambda *args: linear(*args[:3]))


@pytest.mark.usefixtures("any_bf16")
@pytest.mark.parametrize("model_type", [*shim.PACKED_TYPES, "deberta-v2"])
def test_freezing_leaves_the_upper_layers_gradients_as_they_were(tmp_path, model_type):
    model = load(save_encoder(tmp_path, model_type, **SETTINGS.get(model_type, {})))
    without_dropout(model.transformer)
    ids, gradients = random_ids(), []
    d_hidden = torch.randn(len(ids), 32, generator=torch.Generator().manual_seed(1))
    for share in (0.0, 0.5):
        freeze(model.transformer, share)
        model.transformer.zero_grad()
        model.shim.encode(ids, LENGTHS, train=True, bf16=True).backward(d_hidden)
        named = model.transformer.named_parameters()
        gradients.append({name: x.grad for name, x in named if x.grad is not None})
    whole, upper = gradients
    assert upper.keys() == {name for name in whole if ".0." not in name and "embed" not in name}
    assert_close(upper, {name: whole[name] for name in upper}, atol=0.1, rtol=0.05)


@pytest.mark.usefixtures("any_bf16")
def test_bf16_stays_close(encoder):
    model, ids = load(encoder), random_ids()
    without_dropout(model.transformer)
    d_hidden = torch.randn(len(ids), 32, generator=torch.Generator().manual_seed(1))
    results = []
    for bf16 in (False, True):
        model.transformer.zero_grad()
        model.shim.encode(ids, LENGTHS, train=True, bf16=bf16).backward(d_hidden)
        gradient = model.transformer.encoder.layer[0].attention.self.value.weight.grad
        results.append((model.shim.encode(ids, LENGTHS, train=False, bf16=bf16), gradient))
    for exact, rounded in zip(*results, strict=True):
        assert rounded.dtype == torch.float32
        assert 0 < (rounded - exact).norm() / exact.norm() < 0.02


@pytest.mark.usefixtures("any_bf16")
def test_cached_bf16_weights_follow_updates(encoder):
    nlp, ids = make_nlp(encoder, bf16=True), random_ids()
    model = nlp.get_pipe("transformer").model
    before = model.shim.encode(ids, LENGTHS, train=False, bf16=True)
    train(nlp, part("optimizers", "Adam", learn_rate=0.01), steps=1)
    after = model.shim.encode(ids, LENGTHS, train=False, bf16=True)
    fresh = load(encoder).from_bytes(model.to_bytes())
    assert torch.equal(after, fresh.shim.encode(ids, LENGTHS, train=False, bf16=True))
    assert not torch.equal(after, before)


def test_updating_used_rows_equals_updating_all(encoder):
    results = []
    for takes_rows in (True, False):
        optimizer = part("optimizers", "Adam", learn_rate=1e-3, L2=0.0, eps=1e-5)
        optimizer.takes_rows = takes_rows
        results.append(train(make_nlp(encoder), optimizer, steps=5))
    assert_close(*results, atol=2e-6, rtol=0)


def test_unused_embedding_rows_do_not_decay(encoder):
    nlp, name = make_nlp(encoder), "embeddings.word_embeddings.weight"
    before = encoder_weights(nlp)[name]
    after = train(nlp, part("optimizers", "Adam", learn_rate=1e-3, L2=0.5), steps=4)[name]
    windows = nlp.get_pipe("transformer").model.windower([eg.predicted for eg in examples(nlp)])
    moved = (after != before).any(1).nonzero()[:, 0]
    assert set(moved.tolist()) == {i for doc in windows for i in doc.ids.tolist()}


def test_training_goes_on_after_weights_are_restored(encoder):
    results = []
    for restore in (False, True):
        nlp, optimizer = make_nlp(encoder), part("optimizers", "Adam", learn_rate=1e-3)
        train(nlp, optimizer, steps=4)
        if restore:
            model = nlp.get_pipe("transformer").model
            model.from_bytes(model.to_bytes())
        results.append(train(nlp, optimizer, steps=1))
    assert_close(*results, atol=1e-7, rtol=0)


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_has_its_rate_and_scale(rate):
    torch.manual_seed(0)
    ones = torch.ones(400, 500, requires_grad=True)
    first, second = dropout(ones, rate), dropout(ones, rate)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], abs=1e-6)
    assert (first == 0).float().mean().item() == pytest.approx(rate, abs=0.005)
    assert (first + second == 0).float().mean().item() == pytest.approx(rate**2, abs=0.005)
    assert torch.equal(torch.autograd.grad(first.sum(), ones)[0], first)
    assert torch.equal(PooledDropout(rate).eval()(ones), ones)
