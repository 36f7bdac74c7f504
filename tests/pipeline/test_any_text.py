import multiprocessing
import random

import numpy
import pytest
import spacy
import torch
from pipeline.building import assert_same, examples, make_nlp, scramble
from tiny import EXAMPLE

from spacy_lottery.pipeline import component
from spacy_lottery.pipeline import encoder as encoder_module
from spacy_lottery.pipeline.batching import parts

TEXTS = (EXAMPLE / "raw.txt").read_text(encoding="utf8").splitlines()[:12]
SENTENCE = "Cholera reached Lower Saxony on Sunday."
TAGGER = {
    "@architectures": "spacy.Tagger.v2",
    "tok2vec": {
        "@architectures": "spacy-transformers.TransformerListener.v1",
        "pooling": {"@layers": "reduce_mean.v1"},
    },
}


@pytest.fixture(scope="module")
def folder(encoder, tmp_path_factory):
    path = tmp_path_factory.mktemp("pipeline")
    scramble(make_nlp(encoder)).to_disk(path)
    return path


@pytest.fixture(scope="module")
def nlp(folder):
    return spacy.load(folder)


def entities(span):
    return [(ent.text, ent.label_) for ent in span.ents]


def test_a_document_of_over_a_million_characters_is_read_to_its_end(nlp):
    doc = nlp(f"See {'qz' * 5000} for more news. " * 100 + SENTENCE)
    alone = nlp(SENTENCE)
    assert len(doc.text) > 1_000_000
    # The first word is left out: an untrained head may run an entity on into it.
    assert entities(doc[1 - len(alone) :]) == entities(alone[1:]) != []


def test_a_limit_that_the_user_set_is_kept():
    nlp = spacy.blank("xx")
    nlp.max_length = 500
    nlp.add_pipe("lottery_ner")
    assert nlp.max_length == 500


def test_passes_are_bounded_and_change_nothing(nlp, monkeypatch):
    texts = [TEXTS[0], "flu in Ohio " * 200, "", " ".join(TEXTS), TEXTS[1]]
    whole, shim, sizes = list(nlp.pipe(texts)), nlp.get_pipe("transformer").model.shim, []
    encode = shim.encode
    monkeypatch.setattr(encoder_module, "_PASS_PIECES", 100)
    monkeypatch.setattr(component, "_PASS_TOKENS", 50)
    monkeypatch.setattr(
        shim, "encode", lambda ids, *a, **k: sizes.append(len(ids)) or encode(ids, *a, **k)
    )
    assert_same(nlp.pipe(texts), whole)
    assert max(sizes) < 100 + 64 < sum(sizes)


def test_parts_keep_the_order():
    draw = random.Random(0)
    for _ in range(50):
        sizes = draw.choices([0, 1, 3, 40], k=draw.randrange(20))
        runs = list(parts(sizes, int, 10))
        assert [size for run in runs for size in run] == sizes
        assert all(sum(run[:-1]) < 10 for run in runs)
        assert all(sum(run) >= 10 for run in runs[:-1])


def test_text_in_capitals_is_read_in_ordinary_case(nlp):
    def read(text):
        return nlp.get_pipe("transformer").model.windower([nlp.make_doc(text)])[0].ids.tolist()

    assert read("CASES OF THE FLU IN ZXQVB, it said") == read("cases of the flu in Zxqvb, it said")
    for text in ("the ZXQVB outbreak", "HIV, MERS, SARS, COPD"):
        assert read(text) != read(text.title())


def test_documents_hold_no_tensors_unless_asked(nlp, folder):
    for doc in [nlp(SENTENCE), *nlp.pipe([SENTENCE, "", " "])]:
        assert doc._.trf_data is None
        assert all(isinstance(value, float) for value in doc.user_data.values())
    keeping = spacy.load(folder, config={"components.lottery_ner.keep_tensors": True})
    assert keeping(SENTENCE)._.trf_data.width == 32


def test_a_later_listener_still_gets_the_tensors(folder, tmp_path):
    nlp = spacy.load(folder)
    tagger = nlp.add_pipe("tagger", config={"model": TAGGER})
    tagger.initialize(lambda: examples(nlp), labels=list("ABCD"))
    output = tagger.model.get_ref("softmax")
    output.set_param("W", numpy.random.default_rng(0).normal(size=(4, 32)).astype("f"))
    expected = [token.tag_ for token in nlp(TEXTS[0], disable=["lottery_ner"])]
    assert len(set(expected)) > 1
    nlp.to_disk(tmp_path)
    enabled_late = spacy.load(tmp_path, disable=["tagger"])
    enabled_late.enable_pipe("tagger")
    for each in (nlp, spacy.load(tmp_path), enabled_late):
        assert [token.tag_ for token in each(TEXTS[0])] == expected


def test_sourced_components_give_the_same_result(nlp, folder):
    source, other = spacy.load(folder), spacy.blank("xx")
    other.add_pipe("sentencizer")
    other.add_pipe("transformer", source=source)
    other.add_pipe("lottery_ner", name="entities", source=source)
    texts = [" ".join(TEXTS[:3]), TEXTS[3]]
    assert_same(other.pipe(texts), nlp.pipe(texts))
    assert other(SENTENCE)._.trf_data is None


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_two_processes(nlp, method, monkeypatch):
    monkeypatch.setattr(spacy.language, "mp", multiprocessing.get_context(method))
    expected = list(nlp.pipe([*TEXTS[:5], ""]))
    docs = list(nlp.pipe([*TEXTS[:5], ""], n_process=2, batch_size=2))
    assert_same(docs, expected)
    assert all(doc._.trf_data is None for doc in docs)


def test_a_worker_runs_on_one_thread_and_its_parent_as_before(folder):
    nlp, threads = spacy.load(folder), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        nlp(SENTENCE)
        assert torch.get_num_threads() == 2
        nlp.get_pipe("transformer").model.pid += 1
        nlp(SENTENCE)
        assert torch.get_num_threads() == 1
    finally:
        torch.set_num_threads(threads)


def test_memory_zones_keep_the_vocabulary_from_growing(nlp):
    def run(texts):
        with nlp.memory_zone():
            return [entities(doc[:]) for doc in nlp.pipe(texts)]

    texts = [f"Flu reached Town{i} today." for i in range(20)]
    first = run(texts)
    assert "Town7" not in nlp.vocab.strings
    assert run(texts) == first == [entities(doc[:]) for doc in nlp.pipe(texts)]
