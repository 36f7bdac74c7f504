import subprocess
import sys

import numpy
import pytest
import spacy
import torch
from pipeline.building import HEADS, LABELS, assert_same, examples, make_nlp, part, scramble, tagged
from spacy.tokens import Doc, Span
from spacy.training import Example
from tiny import EXAMPLE, save_encoder

from spacy_lottery.pipeline.gold import COVERS, allowed_tags

TEXTS = (EXAMPLE / "raw.txt").read_text(encoding="utf8").splitlines()[:80]
AWKWARD = ["", " \n ", "🦠 in 👩‍⚕️ Malawi", "see " + "qz" * 5000 + " now", "the flu " * 150]


@pytest.fixture(scope="module", params=HEADS)
def nlp(request, encoder):
    return scramble(make_nlp(encoder, request.param), 0.1 if request.param == "span" else 0.5)


def test_a_result_does_not_depend_on_its_batch(nlp):
    texts = [TEXTS[0], *AWKWARD, *TEXTS[1:4], ""]
    assert_same(nlp.pipe(texts), map(nlp, texts))


def test_spacing_changes_nothing_and_never_bounds_an_entity(nlp):
    text = " ".join(TEXTS[:4])
    spaced = nlp("\n " + text.replace(" ", "  \n") + " \t")
    assert_same([spaced], [nlp(text)])
    assert not any(ent[0].is_space or ent[-1].is_space for ent in spaced.ents)


def test_documents_without_words(nlp):
    for texts in ([""], [" \n"], ["", "\t", ""]):
        assert [doc.ents for doc in nlp.pipe(texts)] == [()] * len(texts)


def test_a_long_document_is_read_to_its_end(encoder):
    model = make_nlp(encoder).get_pipe("transformer").model
    sentence = "Cholera reached Lower Saxony on Sunday .".split()  # noqa: SIM905
    docs = [Doc(spacy.vocab.Vocab(), sentence * n) for n in (1, 400)]
    short, long = (data.tensors[0][0] for data in model.predict(docs).doc_data)
    numpy.testing.assert_allclose(long, numpy.tile(short, (400, 1)), atol=1e-5)


def test_entity_ruler_entities_are_kept(nlp):
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "ORG", "pattern": "Ministry of Health", "id": "moh"}])
    doc = nlp(TEXTS[0])
    nlp.remove_pipe("entity_ruler")
    kept = [(ent.text, ent.id_, ent._.confidence) for ent in doc.ents if ent.label_ == "ORG"]
    assert kept == [("Ministry of Health", "moh", None)]
    assert len(doc.ents) > 1


def test_an_existing_entity_on_whitespace_is_kept(nlp):
    doc = nlp.make_doc(TEXTS[0].replace(" ", " \n"))
    breaks = [Span(doc, token.i, token.i + 1, "BREAK") for token in doc if token.is_space]
    doc.ents = breaks
    assert sum(ent.label_ == "BREAK" for ent in nlp(doc).ents) == len(breaks)


def test_round_trips(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    from_bytes = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    for copy in (spacy.load(tmp_path), from_bytes):
        assert copy.get_pipe("lottery_ner").labels == tuple(LABELS)
        assert_same(copy.pipe(TEXTS[:3]), nlp.pipe(TEXTS[:3]))


def test_a_processed_document_can_be_sent_between_processes(nlp):
    docs = list(nlp.pipe([TEXTS[0], "", " "]))
    assert_same([Doc(nlp.vocab).from_bytes(doc.to_bytes()) for doc in docs], docs)


def test_loading_into_a_used_pipeline_brings_the_new_window_limit(encoder, tmp_path):
    used = make_nlp(encoder)
    used(TEXTS[0])
    short = scramble(make_nlp(save_encoder(tmp_path, max_position_embeddings=20)))
    assert_same([used.from_bytes(short.to_bytes())(TEXTS[0])], [short(TEXTS[0])])


def test_a_missing_transformer_is_an_error(encoder):
    nlp = make_nlp(encoder)
    with pytest.raises(ValueError, match="needs the `transformer` component"):
        nlp(TEXTS[0], disable=["transformer"])
    alone = spacy.blank("xx")
    alone.add_pipe("lottery_ner")
    with pytest.raises(ValueError, match="needs the `transformer` component"):
        alone.initialize(lambda: examples(alone))


LOAD = """
import sys

def ours():
    print(*sorted(name.partition(".")[2] for name in sys.modules if "spacy_lottery." in name))

def refuse(event, args):
    assert event not in ("pickle.find_class", "socket.getaddrinfo", "socket.connect"), args

import spacy
sys.addaudithook(refuse)
spacy.blank("en")
ours()
spacy.load(sys.argv[1], config={"components.transformer.model.name": "no/such-encoder"})("Flu")
ours()
"""


def test_loading_needs_no_network_no_pickle_and_no_training_code(encoder, tmp_path):
    make_nlp(encoder).to_disk(tmp_path)
    run = subprocess.run([sys.executable, "-c", LOAD, tmp_path], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    blank, loaded = (set(line.split()) for line in run.stdout.splitlines())
    assert blank == {"pipeline", "pipeline.factory", "training", "training.progress"}
    assert {name.partition(".")[0] for name in loaded - blank} == {
        "environment",
        "errors",
        "pipeline",
    }


def assert_learns(nlp, optimizer):
    batch = examples(nlp)
    weights = nlp.get_pipe("transformer").model.transformer.encoder.layer[0].output.dense.weight
    before = weights.detach().clone()
    wordless = [Example(Doc(nlp.vocab, words), Doc(nlp.vocab, words)) for words in ([], [" "])]
    nlp.update(wordless, sgd=optimizer)
    assert torch.equal(weights, before)
    for _ in range(40):
        nlp.update([wordless[0], *batch, wordless[1]], sgd=optimizer)
    assert not torch.equal(weights, before)
    assert nlp.evaluate(batch)["ents_f"] == 1.0


@pytest.mark.parametrize(
    "model", ["spacy_lottery.Encoder.v1", "spacy-transformers.TransformerModel.v3"]
)
def test_the_default_config_trains_with_plain_spacy(encoder, model):
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("xx")
    nlp.add_pipe("transformer", config={"model": {"@architectures": model, "name": str(encoder)}})
    nlp.add_pipe("lottery_ner")
    optimizer = nlp.initialize(lambda: examples(nlp))
    optimizer.learn_rate = 0.005
    assert_learns(nlp, optimizer)


@pytest.mark.parametrize("head", HEADS[1:])
def test_every_head_learns(encoder, head):
    optimizer = part(
        "optimizers", "Adam", learn_rate=0.005, head_scale=1.0 if head == "span" else 5.0
    )
    assert_learns(make_nlp(encoder, head), optimizer)


def allowed_sets(example):
    return [set(numpy.flatnonzero(row).tolist()) for row in allowed_tags(example, LABELS)]


def test_allowed_tags():
    [example] = examples(spacy.blank("xx"), ["a/B-PER \n/I-PER b/I-PER c/B-PER d e/? f/B-LOC"])
    assert allowed_sets(example) == [{3}, {4}, {3}, {0}, {0, 1, 2, 3, 4}, {1}]
    example.reference.user_data[COVERS] = ["PER"]
    assert allowed_sets(example)[:4] == [{3}, {4}, {3}, {0, 1, 2}]


def test_an_entity_with_whitespace_at_its_edge_starts_at_its_first_word():
    [example] = examples(spacy.blank("xx"), ["a/B-PER \n/I-PER \t/B-LOC b/I-LOC c/I-LOC"])
    assert allowed_sets(example) == [{3}, {1}, {2}]


def test_labels_follow_the_pipelines_own_tokens():
    vocab = spacy.blank("xx").vocab
    gold = tagged(vocab, "in Lower-Saxony/B-LOC")
    tokens = Doc(vocab, ["in", "Lower", "-", "Saxony"], [True, False, False, True])
    assert allowed_sets(Example(tokens, gold)) == [{0}, {1}, {2}, {2}]


def test_a_label_that_the_model_lacks_is_an_error():
    with pytest.raises(ValueError, match="label 'ORG', but the model only LOC, PER"):
        allowed_sets(*examples(spacy.blank("xx"), ["WHO/B-ORG"]))
