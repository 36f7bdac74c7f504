import numpy
import pytest
import torch
from numpy.testing import assert_allclose
from pipeline.building import LABELS, SENTENCES, allow, make_nlp, part, scramble, tagged
from pipeline.enumeration import is_valid, path_weights
from spacy.tokens import DocBin
from spacy.vocab import Vocab

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.gold import COVERS
from spacy_lottery.pipeline.windows import MASK
from spacy_lottery.training.corpus import Corpus
from spacy_lottery.training.folders import DONE
from spacy_lottery.training.methods import masked_lm, needle, roster_refiners
from spacy_lottery.training.teachers import teacher_scores


def make_corpus(*files):
    docs = [[tagged(Vocab(), text) for text in texts] for texts in files]
    return Corpus(docs, LABELS, batch_size=2, seed=0)


def scores(nlp, words):
    """The head's output for one sentence, by way of the whole pipeline."""
    doc = nlp(tagged(nlp.vocab, " ".join(words)), disable=["lottery_ner"])
    return nlp.get_pipe("lottery_ner").model.predict([doc]).values


def probabilities(nlp, corpus):
    rows = [scores(nlp, [token.text for token in doc]) for doc in corpus.docs]
    return torch.cat(rows).exp().double().numpy()


def sharpened(f):
    g = [sum(column) for column in zip(*f, strict=True)]
    squares = [[p * p / total for p, total in zip(row, g, strict=True)] for row in f]
    return numpy.array([[x / sum(row) for x in row] for row in squares])


@pytest.fixture(scope="module")
def saved(encoder, tmp_path_factory):
    """Pipelines that find entities, with their folders."""
    pipelines = {}
    for seed, (name, head) in enumerate({"a": "two_part", "b": "two_part", "crf": "crf"}.items()):
        nlp, folder = scramble(make_nlp(encoder, head, seed=seed)), tmp_path_factory.mktemp(name)
        nlp.to_disk(folder)
        pipelines[name] = nlp, str(folder)
    return pipelines


@pytest.fixture
def predicting(monkeypatch):
    """Set the two-part model's (e, t_LOC) for each word."""

    def predict(pairs):
        p = numpy.array([[1 - e, e * t, e * (1 - t)] for e, t in pairs], dtype="f")
        monkeypatch.setattr(roster_refiners, "predict_probabilities", lambda nlp, docs: p)

    return predict


def test_teacher(encoder):
    nlp, corpus = scramble(make_nlp(encoder)), make_corpus(SENTENCES)
    refine = part("misc", "teacher", every_epochs=1.5)
    expected = sharpened(probabilities(nlp, corpus))
    refine(nlp, corpus, 0)
    assert corpus.targets["sure"].tolist() == [max(row) > 0.9 for row in expected]
    assert 0 < corpus.targets["sure"].mean() < 1
    scramble(nlp)
    for step in (1, 2):
        refine(nlp, corpus, step)
        assert_allclose(corpus.targets["soft"], expected, atol=1e-4)
    refine(nlp, corpus, 3)
    assert_allclose(corpus.targets["soft"], sharpened(probabilities(nlp, corpus)), atol=1e-4)


def test_o_words_are_dropped_once():
    corpus = make_corpus([" ".join(["a/B-PER b c d e"] * 40)] * 8)
    before = corpus.targets["allowed"].copy()
    refine = part("misc", "noise_removal", drop_o=0.25)
    for step in (0, 1):
        refine(None, corpus, step)
        dropped = corpus.targets["allowed"].all(1)
        assert dropped[before[:, 0]].mean() == pytest.approx(0.25, abs=0.04)
        assert not dropped[~before[:, 0]].any()
        assert (corpus.targets["allowed"] == before)[~dropped].all()


def test_noise_removal(saved, predicting):
    corpus = make_corpus(["a/B-LOC b/I-LOC c/B-PER d/B-PER e f"])
    refine = part("misc", "noise_removal", drop_o=0.0, every_epochs=1)
    predicting([(0.1, 0.8), (0.9, 0.6), (0.9, 0.9), (0.9, 0.4), (0.2, 0.5), (0.4, 0.5)])
    refine(saved["a"][0], corpus, 1)
    assert corpus.targets["keep_entity"].tolist() == [True] * 5 + [False]
    # PER would lose all of its words, and so keeps them.
    assert corpus.targets["keep_type"][:4].tolist() == [True, False, True, True]
    predicting([(0.1, 0.6), (0.9, 0.8), (0.9, 0.1), (0.9, 0.4), (0.4, 0.5), (0.2, 0.5)])
    refine(saved["a"][0], corpus, 2)
    assert corpus.targets["keep_entity"].tolist() == [True] * 4 + [False, True]
    assert corpus.targets["keep_type"][:4].tolist() == [False, True, True, False]


def test_a_later_part_has_its_noise_removed_from_its_first_step(saved, predicting):
    corpus = make_corpus(["a b"])
    corpus.earlier_steps = 7
    predicting([(0.1, 0.5), (0.9, 0.5)])
    part("misc", "noise_removal", drop_o=0.0)(saved["a"][0], corpus, 0)
    assert corpus.targets["keep_entity"].tolist() == [True, False]


def test_only_a_stages_own_model_has_its_predictions_kept(saved, tmp_path):
    corpus = make_corpus(SENTENCES)
    (tmp_path / DONE).touch()
    for name, key in (("model", "a"), ("model-last", "b")):
        (tmp_path / name).symlink_to(saved[key][1])
        found = numpy.exp(teacher_scores(str(tmp_path / name), corpus.docs))
        assert_allclose(found, probabilities(saved[key][0], corpus), atol=1e-4)


def test_an_uncovered_type_casts_no_doubt_on_o(saved, predicting):
    doc = tagged(Vocab(), "a b")
    doc.user_data[COVERS] = ["LOC"]
    corpus = Corpus([[doc]], LABELS, 2, 0)
    predicting([(0.9, 0.1), (0.9, 0.9)])
    part("misc", "noise_removal", every_epochs=1)(saved["a"][0], corpus, 1)
    assert corpus.targets["keep_entity"].tolist() == [True, False]


def test_ensemble(saved):
    corpus = make_corpus(SENTENCES)
    part("misc", "ensemble", members=[saved["a"][1], saved["b"][1]])(None, corpus, 0)
    mean = (probabilities(saved["a"][0], corpus) + probabilities(saved["b"][0], corpus)) / 2
    assert_allclose(corpus.targets["entity"], 1 - mean[:, 0], atol=1e-4)
    assert_allclose(corpus.targets["types"], [row[1:] / sum(row[1:]) for row in mean], atol=1e-4)


def test_augmented_teacher(saved):
    (student, _), (member, folder), corpus = saved["a"], saved["b"], make_corpus(SENTENCES)
    p = probabilities(student, corpus)
    cut = float(numpy.sort(1 - p[:, 0])[9:11].mean())
    refine = part("misc", "augmented_teacher", members=[folder], cut=cut)
    refine(student, corpus, 0)
    sure = 1 - p[:, 0] >= cut
    assert corpus.targets["sure"].tolist() == sure.tolist()
    expected = sharpened([row[1:] / sum(row[1:]) for row in p[sure]])
    assert_allclose(corpus.targets["types"][sure], expected, atol=1e-4)
    assert_allclose(corpus.targets["entity"], 1 - probabilities(member, corpus)[:, 0], atol=1e-4)
    plain, augmented = corpus.views
    refine(student, corpus, 1)
    assert corpus.views[1] is augmented
    refine(student, corpus, 2)
    assert len(corpus.views) == 2
    assert corpus.views[0] is plain
    assert corpus.views[1] is not augmented


@pytest.mark.parametrize(
    ("guess", "expected"),
    [
        ("Ġthe", {"of": "the"}),
        ("ĠMonday", {"Health": "Monday"}),
        ("ing", {}),
        ("Ġ", {}),
        ("</s>", {}),
    ],
)
def test_augmentation_keeps_case_and_word_starts(saved, monkeypatch, guess, expected):
    nlp, corpus = saved["a"][0], make_corpus(["Health \n of Health of"] * 300)
    vocabulary = nlp.get_pipe("transformer").model.tokenizer.get_vocab()
    logits = 100.0 * (torch.arange(len(vocabulary)) == vocabulary[guess])
    monkeypatch.setattr(masked_lm, "Predictor", lambda name: lambda x: logits.expand(len(x), -1))
    pairs = zip(corpus.docs, masked_lm.augment(nlp, corpus), strict=True)
    words = [(a.text, b.text) for pair in pairs for a, b in zip(*pair, strict=True)]
    changed = [(old, new) for old, new in words if old != new]
    assert set(changed) == set(expected.items())
    assert len(changed) / 600 == pytest.approx(0.15 * len(expected), abs=0.04)


def test_word_masking(saved):
    nlp, corpus = saved["a"][0], make_corpus(["Zxqvbnm \n of the Ministry"] * 500)
    refine = part("misc", "word_masking")
    refine(nlp, corpus, 0)
    [view], pieces = corpus.views, corpus.targets["piece"]
    words = [token.text for doc in view for token in doc if not token.text.isspace()]
    hidden, chosen = numpy.array([word.startswith(MASK) for word in words]), pieces >= 0
    assert chosen.mean() == pytest.approx(0.15, abs=0.025)
    assert hidden[chosen].mean() == pytest.approx(0.9, abs=0.05)
    assert not hidden[~chosen].any()
    tokenizer = nlp.get_pipe("transformer").model.tokenizer
    firsts = [tokenizer(" " + word)["input_ids"][1] for word in corpus.words()[:4]] * 500
    assert (pieces == firsts)[chosen].all()
    refine(nlp, corpus, 1)
    assert corpus.targets["piece"] is pieces
    refine(nlp, corpus, corpus.epoch_steps)
    assert (corpus.targets["piece"] != pieces).any()


def test_hold_out():
    corpus = make_corpus(["a b", "c/B-PER", "d/B-LOC e", "f"])
    part("misc", "hold_out", every=2)(None, corpus, 0)
    assert corpus.targets["allowed"].tolist() == allow([None, None, 3, None, None, 0]).tolist()


def test_completion_keeps_weak_entities_and_mends_stray_tags():
    weak = allow([3, 0, 0, None, 1, 0, 0, 0]).numpy()
    predicted = numpy.array([1, 2, 2, 3, 4, 2, 2, 0])
    tags = needle.complete(weak, predicted, numpy.array([0, 6]))
    assert tags.tolist() == [3, 1, 2, 3, 1, 2, 1, 0]


@pytest.mark.parametrize(
    ("values", "edges", "accuracy"),
    [
        (range(35), [10, 20], [0.0, 0.5, 1.0]),
        (range(19), [], [4 / 19]),
        ([20], [], [1.0]),
        ([0] * 25 + [20] * 15, [20], [0.0, 1.0]),
        ([20] * 40, [], [1.0]),
        (range(1000), list(range(20, 1000, 20)), [0.25] + [1.0] * 49),
    ],
)
def test_calibration_bins(values, edges, accuracy):
    values = numpy.random.default_rng(0).permutation(numpy.array(values, dtype=float))
    found = needle.calibrate(values, values >= 15)
    assert found[0].tolist() == edges
    assert found[1].tolist() == pytest.approx(accuracy, abs=1e-12)


def test_completion(saved, tmp_path):
    teacher, folder = saved["crf"]
    names = ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]

    def best(words):
        weights = path_weights(teacher.get_pipe("lottery_ner").head, scores(teacher, words))
        path = max(filter(is_valid, weights), key=weights.get)
        return list(path), numpy.log(weights[path]) / len(words)

    # The teacher is right on 3 of the 10 sentences that it scores lower, and on 8 of the others.
    low, high = sorted([["flu", "in", "Ohio"], ["cholera", "spreads"]], key=lambda w: best(w)[1])
    gold = []
    for words, right in [(low, 3), (high, 8)]:
        tags = best(words)[0]
        wrong = [0 if any(tags) else 1] * len(words)
        for path in [tags] * right + [wrong] * (10 - right):
            text = " ".join(f"{word}/{names[tag]}" for word, tag in zip(words, path, strict=True))
            gold += [tagged(Vocab(), text), tagged(Vocab(), "never read")]
    DocBin(docs=gold).to_disk(tmp_path / "gold.spacy")

    weak = [" ".join(low), " ".join(high), "Malawi/B-LOC said so", "Banda/B-PER"]
    corpus = make_corpus(weak, ["it was Banda/B-PER"])
    settings = {"teacher": folder, "calibration": str(tmp_path / "gold.spacy"), "every": 2}
    part("misc", "completion", **settings)(teacher, corpus, 0)
    a = 0.8 if best(["Malawi", "said", "so"])[1] > best(high)[1] else 0.3
    trust = numpy.repeat([0.3, 0.8, 1 / 3 + 2 / 3 * a, 0.95, 1.0], corpus.lengths)
    assert_allclose(corpus.targets["trust"], trust, atol=1e-6)
    assert (corpus.targets["allowed"].sum(1) == 1).all()
    tags = corpus.targets["allowed"].argmax(1).tolist()
    assert tags[:6] == [*best(low)[0], *best(high)[0], 1]
    assert is_valid(tags[5:8])
    assert tags[8:] == [3, 0, 0, 3]


@pytest.mark.parametrize("text", ["no entity here", "nothing/? is/? known/?"])
@pytest.mark.parametrize(
    ("refiner", "loss"),
    [
        ("teacher", "soft_labels"),
        ("noise_removal", "two_part_gce"),
        ("ensemble", "two_part_distil"),
        ("augmented_teacher", "two_part_self_training"),
        ("hold_out", "likelihood"),
        ("completion", "noise_aware"),
        ("word_masking", "masked_lm"),
    ],
)
def test_each_refiner_feeds_its_loss_on_a_bare_corpus(
    encoder, saved, tmp_path, refiner, loss, text
):
    DocBin(docs=[tagged(Vocab(), text)]).to_disk(tmp_path / "gold.spacy")
    settings = {
        "ensemble": {"members": [saved["a"][1]]},
        "augmented_teacher": {"members": [saved["a"][1]]},
        "hold_out": {"every": 2},
        "completion": {"teacher": saved["crf"][1], "calibration": str(tmp_path / "gold.spacy")},
        "masked_lm": {"encoder": str(encoder)},
    }
    nlp = make_nlp(encoder, {"noise_aware": "crf", "masked_lm": "vector"}.get(loss, "two_part"))
    ner, corpus = nlp.get_pipe("lottery_ner"), make_corpus([text, text])
    ner.loss = part("losses", loss, **settings.get(loss, {}))
    refine = part("misc", refiner, **settings.get(refiner, {}))
    optimizer = part("optimizers", "Adam", learn_rate=1e-3)
    for step in range(3):
        refine(nlp, corpus, step)
        losses = nlp.update([*corpus.examples(0), *corpus.examples(1)], sgd=optimizer)
        assert numpy.isfinite([losses["lottery_ner"], losses["transformer"]]).all()
    assert all(x.isfinite().all() for x in ner.head.parameters())


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("teacher", {"cut": 1.0}),
        ("noise_removal", {"drop_o": 1.0}),
        ("ensemble", {"members": []}),
        ("augmented_teacher", {"members": []}),
        ("augmented_teacher", {"members": ["a"], "every_steps": 0}),
        ("hold_out", {"every": 1}),
        ("completion", {"teacher": "a", "calibration": "b", "every": 0}),
    ],
)
def test_bad_settings(name, settings):
    with pytest.raises(LotteryError):
        part("misc", name, **settings)
