import numpy
import pytest
import spacy
import torch
import transformers
from pipeline.building import part
from pipeline.test_fast_path import SETTINGS
from tiny import SIZES

from spacy_lottery.deployment import architectures
from spacy_lottery.deployment.quantising import quantise
from spacy_lottery.deployment.sample import SENTENCES
from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline import onnx_runtime
from spacy_lottery.pipeline.checkpoint import Checkpoint
from spacy_lottery.pipeline.shim import PACKED_TYPES

LENGTHS = [7, 60, 1, 19, 33, 7, 14]
IDS = numpy.random.default_rng(0).integers(5, 300, sum(LENGTHS))


@pytest.fixture(scope="module")
def build(encoder):
    """A random encoder of any type, and a copy that runs as Hugging Face wrote it."""
    base = Checkpoint.from_pretrained(str(encoder))

    def run(model_type="roberta", change=lambda model: None, **settings):
        settings |= SIZES | SETTINGS.get(model_type, {}) | {"vocab_size": 2000, "pad_token_id": 1}
        torch.manual_seed(0)
        model, plain = (
            transformers.AutoModel.from_config(
                transformers.AutoConfig.for_model(model_type, **settings)
            ).eval()
            for _ in range(2)
        )
        with torch.no_grad():
            for name, x in model.named_parameters():  # so that every bias and norm counts
                x.normal_(float("norm.weight" in name.lower()), 0.2)
            change(model)
        plain.load_state_dict(model.state_dict())
        ours = part("architectures", "Encoder", name="unused")
        ours.shim.load(Checkpoint(model, base.tokenizer, base.files))
        return ours, plain

    return run


def int8(encoder):
    return quantise(encoder, list(spacy.blank("xx").pipe(SENTENCES))).run


def error(encoder, plain, columns=slice(None)):
    with torch.no_grad():
        rows = [plain(x[None]).last_hidden_state[0] for x in torch.tensor(IDS).split(LENGTHS)]
    expected = torch.cat(rows).numpy()[:, columns]
    found = int8(encoder)(IDS, LENGTHS, 1)[:, columns]
    return numpy.linalg.norm(found - expected) / numpy.linalg.norm(expected - expected.mean(0))


@pytest.mark.parametrize("model_type", PACKED_TYPES)
def test_vectors_match_hugging_face_up_to_rounding(build, model_type):
    assert error(*build(model_type)) < 0.05


def test_an_outsized_input_does_not_take_the_levels_of_the_rest(build):
    def enlarge(model):
        model.embeddings.LayerNorm.weight[0] *= 50
        for name in ("query", "key", "value"):
            getattr(model.encoder.layer[0].attention.self, name).weight[:, 0] /= 50

    assert error(*build(change=enlarge), columns=slice(1, None)) < 0.05


def test_a_window_has_the_very_same_vectors_in_any_batch_on_any_threads(build):
    run, random = int8(build()[0]), numpy.random.default_rng(1)
    windows = [random.integers(5, 300, random.integers(1, 64)) for _ in range(40)]
    alone = [run(ids, [len(ids)], 1) for ids in windows]
    for size, threads in ((40, 1), (40, 2), (17, 3), (2, 3)):
        chosen = random.permutation(40)[:size]
        ids = [windows[i] for i in chosen]
        found = run(numpy.concatenate(ids), list(map(len, ids)), threads)
        numpy.testing.assert_array_equal(found, numpy.concatenate([alone[i] for i in chosen]))


def test_the_kernel_for_cpus_without_vnni_gives_the_same_vectors(build, monkeypatch):
    encoder = build()[0]
    expected = int8(encoder)(IDS, LENGTHS, 1)
    monkeypatch.setattr(onnx_runtime, "sums_overflow", lambda: True)
    numpy.testing.assert_allclose(int8(encoder)(IDS, LENGTHS, 1), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "albert"}, "no int8 form for the encoder type albert.*bert"),
        ({"hidden_act": "relu"}, "hidden_act is relu"),
    ],
)
def test_other_encoders_are_refused(build, settings, message):
    with pytest.raises(LotteryError, match=message):
        int8(build(**settings)[0])


def test_a_graph_that_is_not_the_model_is_refused(build, monkeypatch):
    def embeddings_only(graph, model, first_position):
        return graph.embed(model.get_input_embeddings())

    monkeypatch.setitem(architectures.ARCHITECTURES, "roberta", embeddings_only)
    with pytest.raises(LotteryError, match="does not survive int8"):
        int8(build()[0])
