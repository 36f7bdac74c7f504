from collections import Counter
from itertools import pairwise

import numpy
import pytest
import torch
from numpy.testing import assert_allclose
from pipeline.building import LABELS, make_head, make_nlp, part, scramble, tagged
from pipeline.enumeration import entities, is_valid, path_weights
from spacy.vocab import Vocab

from spacy_lottery.pipeline.model import Scores
from spacy_lottery.pipeline.windows import MASK
from spacy_lottery.training.corpus import Corpus
from spacy_lottery.training.methods import relabel
from spacy_lottery.training.methods.relabel import noise_model

WEAK = ["Banda/B-PER left Malawi", "Lower/B-LOC Saxony/I-LOC waits/?", "Stay"]
CLEAN = ["Mansour/B-PER spoke/? today"]


def make_corpus(weak=WEAK, clean=CLEAN, batch_size=2):
    weak, clean = ([tagged(Vocab(), text) for text in texts] for texts in (weak, clean))
    return Corpus([weak], LABELS, batch_size, 0, replay=clean)


def charged_paths(scores, entity_cost, split_cost):
    paths = {}
    for path, weight in path_weights(None, scores).items():
        if is_valid(path):
            found = entities(path)
            splits = sum(a[1] == b[0] and a[2] == b[2] for a, b in pairwise(found))
            paths[path] = weight * numpy.exp(-entity_cost * len(found) - split_cost * splits)
    return paths


def enumerated_marginals(scores, allowed=None):
    chances = numpy.zeros(scores.shape)
    for path, weight in charged_paths(scores, 2.0, 1.0).items():
        if allowed is None or allowed[range(len(path)), path].all():
            chances[range(len(path)), path] += weight
    return chances / chances.sum(1, keepdims=True)


@pytest.fixture(scope="module")
def teachers(encoder, tmp_path_factory):
    pipelines = {}
    for seed in range(2):
        folder = tmp_path_factory.mktemp("teacher")
        pipelines[str(folder)] = scramble(make_nlp(encoder, seed=seed), std=0.2)
        pipelines[str(folder)].to_disk(folder)
    return pipelines


@pytest.mark.parametrize(("trust", "sharpness"), [(1.0, 1.0), (0.5, 2.0)])
def test_soft_labels_equal_the_posterior_by_enumeration(teachers, trust, sharpness):
    corpus = make_corpus()
    refine = part("misc", "relabelling", teachers=[*teachers], trust=trust, sharpness=sharpness)
    student = next(iter(teachers.values()))
    head = student.get_pipe("lottery_ner").head
    head.entity_cost, head.split_cost = 2.0, 1.0
    refine(student, corpus, 0)

    def opinion(nlp, doc):
        encoded = nlp(tagged(nlp.vocab, doc.text.strip()), disable=["lottery_ner"])
        return nlp.get_pipe("lottery_ner").model.predict([encoded]).values.double().numpy()

    opinions = [numpy.mean([opinion(t, doc) for t in teachers.values()], 0) for doc in corpus.docs]
    # The clean set has no LOC and one PER, so the teachers' O counts for them.
    for doc, word, tag in ((0, 0, 3), (1, 0, 1), (1, 1, 2)):
        opinions[doc][word, [0, tag]] = sorted(opinions[doc][word, [0, tag]])
    labels = [[3, 0, 0], [1, 2, 5], [0]]  # 5 is unknown
    counts = numpy.eye(5, 6) + numpy.array([4, 2, 2, 2, 1, 2]) / 13
    for scores, row in zip(opinions, labels, strict=False):
        for truth, label in zip(enumerated_marginals(scores), row, strict=True):
            counts[:, label] += truth
    noise = counts / counts.sum(1, keepdims=True)
    expected = []
    for scores, row in zip(opinions, labels, strict=False):
        evidence = [numpy.log(noise[:, x]) for x in row]
        expected += [
            *enumerated_marginals(sharpness * (scores / 1.5 + trust * numpy.array(evidence)))
        ]
    allowed = numpy.array([[0, 0, 0, 1, 0], [1] * 5, [1, 0, 0, 0, 0]], dtype=bool)
    expected += [*enumerated_marginals(sharpness * opinions[3] / 1.5, allowed)]
    assert_allclose(corpus.targets["soft"], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("in_clean", "in_weak", "kept"),
    [
        (0, 12, True),
        (1, 12, True),
        (4, 12, True),
        (5, 12, False),  # the teacher has seen enough of them to be believed
        (4, 19, True),
        (4, 20, False),  # half as much clean text would then have had 10
        (0, 60, True),  # perhaps nobody looked for the type in the clean text
    ],
)
def test_weak_labels_of_a_rare_type_outlast_a_teacher_that_never_finds_it(
    teachers, monkeypatch, in_clean, in_weak, kept
):
    def sentences(places, total):
        return ["New/B-LOC York/I-LOC waits"] * places + ["Nothing much happens"] * (total - places)

    corpus = make_corpus(sentences(in_weak, 100), sentences(in_clean, 50))
    only_o = numpy.tile([0.0, -15, -15, -15, -15], (450, 1))
    monkeypatch.setattr(relabel, "teacher_scores", lambda *_: only_o)
    part("misc", "relabelling", teachers=["any"])(next(iter(teachers.values())), corpus, 0)
    found = corpus.targets["soft"].argmax(1).reshape(150, 3).tolist()
    assert found[:100] == [[kept, 2 * kept, 0]] * in_weak + [[0, 0, 0]] * (100 - in_weak)


@pytest.mark.parametrize("seed", range(3))
def test_the_noise_model_recovers_how_labels_were_corrupted(seed):
    random = numpy.random.default_rng(seed)
    noise, tags = random.dirichlet(numpy.ones(5), 5), random.integers(5, size=50_000)
    labels = (random.random(len(tags))[:, None] > noise.cumsum(1)[tags]).sum(1)
    assert_allclose(noise_model(numpy.eye(5)[tags], labels), noise, atol=0.02)


def test_other_words_are_hidden_each_epoch(teachers):
    corpus = make_corpus([" ".join(["word"] * 50)] * 20, batch_size=10)
    refine = part("misc", "relabelling", teachers=[*teachers][:1], hide=0.3)
    hidden = []
    for step in range(3):
        refine(next(iter(teachers.values())), corpus, step)
        (view,) = corpus.views
        hidden.append([token.text.startswith(MASK) for doc in view for token in doc])
    assert hidden[0] == hidden[1] != hidden[2]
    assert numpy.mean(hidden) == pytest.approx(0.3, abs=0.04)


@pytest.mark.parametrize(("n_clean", "each"), [(0, 0), (1, 1), (20, 2), (100, 3)])
def test_an_epoch_has_each_weak_sentence_once_and_replays_the_clean_evenly(n_clean, each):
    corpus = make_corpus(["weak"] * 70, ["clean"] * n_clean, batch_size=8)
    epochs = [list(corpus.batches()) for _ in range(5)]
    for batches in epochs:
        assert sorted(i for batch in batches for i in batch if i < 70) == list(range(70))
        assert [sum(i >= 70 for i in batch) for batch in batches] == [each] * 9
    times = Counter(i for batches in epochs for batch in batches for i in batch)
    assert all(abs(times[i] - 45 * each / n_clean) < 1 for i in range(70, 70 + n_clean))


def test_the_loss_is_cross_entropy():
    logits, soft = torch.randn(7, 5), torch.rand(7, 5).softmax(-1)
    loss = part("losses", "cross_entropy")(
        None, Scores(logits.log_softmax(-1), [7]), {"soft": soft}
    )
    torch.testing.assert_close(loss, torch.nn.functional.cross_entropy(logits, soft))


@pytest.mark.parametrize("seed", range(8))
def test_decoding_charges_entities_and_splits(seed):
    head = make_head("softmax", seed=seed, entity_cost=0.7, split_cost=1.5)
    scores = head(torch.randn(5, 6), [5]).detach()
    paths = charged_paths(scores, 0.7, 1.5)
    best = entities(max(paths, key=paths.get))
    masses = [sum(w for path, w in paths.items() if span in entities(path)) for span in best]
    decoded = head.decode(scores, [5], numpy.zeros(5, dtype=bool))
    assert [entity[:3] for entity in decoded] == best
    assert [e.confidence for e in decoded] == pytest.approx(
        numpy.divide(masses, sum(paths.values()))
    )
