"""Small pipelines, heads and labels for the tests of the model and its methods."""

import numpy
import pytest
import spacy
import torch
from spacy.tokens import Doc
from spacy.training import Example

HEADS = ["softmax", "two_part", "crf", "span"]
LABELS = ["LOC", "PER"]
SENTENCES = [
    "Esther/B-PER Banda/I-PER lives in Malawi/B-LOC .",
    "Cholera reached Lower/B-LOC Saxony/I-LOC on Sunday .",
    "The outbreak is over , said Mansour/B-PER .",
    "Visitors stayed away .",
]


def part(registry, name, /, **settings):
    return spacy.registry.get(registry, f"spacy_lottery.{name}.v1")(**settings)


def make_head(name, n_types=2, width=6, seed=0, **settings):
    """A head with random weights, large enough that it finds entities."""
    torch.manual_seed(seed)
    head = part("layers", f"{name}_head", **settings)(width, n_types).eval()
    for parameter in head.parameters():
        torch.nn.init.normal_(parameter, std=0.1 if name == "span" else 1.0)
    return head


def make_nlp(encoder, head="softmax", labels=LABELS, seed=0, **settings):
    torch.manual_seed(seed)
    nlp = spacy.blank("xx")
    model = {"@architectures": "spacy_lottery.Encoder.v1", "name": str(encoder), "bf16": False}
    nlp.add_pipe("transformer", config={"model": model | settings})
    model = {"head": {"@layers": f"spacy_lottery.{head}_head.v1"}}
    ner = nlp.add_pipe("lottery_ner", config={"model": model})
    for label in labels:
        ner.add_label(label)
    nlp.initialize()
    return nlp


def scramble(nlp, std=0.5):
    """Make an untrained pipeline find many entities."""
    for parameter in nlp.get_pipe("lottery_ner").head.parameters():
        torch.nn.init.normal_(parameter, std=std)
    return nlp


def tagged(vocab, text):
    """A document from "word/TAG" items. A bare word is O, and "word/?" is unknown."""
    items = [item.partition("/") for item in text.split(" ")]
    tags = [None if tag == "?" else tag or "O" for _, _, tag in items]
    return Doc(vocab, [word for word, _, _ in items], ents=tags)


def examples(nlp, texts=SENTENCES):
    docs = [tagged(nlp.vocab, text) for text in texts]
    return [Example(Doc(nlp.vocab, [token.text for token in doc]), doc) for doc in docs]


def allow(rows, n_tags=5):
    """Allowed tags: for each word a tag's index, a set of them, or None for unknown."""
    allowed = numpy.zeros((len(rows), n_tags), dtype=bool)
    for row, tags in zip(allowed, rows, strict=True):
        row[slice(None) if tags is None else list(tags) if isinstance(tags, set) else tags] = True
    return torch.from_numpy(allowed)


def assert_same(docs, others):
    docs, others = ([ent for doc in side for ent in doc.ents] for side in (docs, others))
    assert docs
    for ours, theirs in zip(docs, others, strict=True):
        assert (ours.text.split(), ours.label_) == (theirs.text.split(), theirs.label_)
        assert ours._.confidence == pytest.approx(theirs._.confidence, abs=1e-4)
        assert 0 < ours._.confidence <= 1


def encoder_weights(nlp):
    model = nlp.get_pipe("transformer").model.transformer
    return {name: x.detach().clone() for name, x in model.named_parameters()}


def train(nlp, optimizer, steps=3):
    """Update on other sentences at each step, so that embedding rows come into use one by one."""
    torch.manual_seed(1)
    batch = examples(nlp)
    for step in range(steps):
        # As spaCy's loop does it. Given `sgd`, `update` steps the encoder before its backward pass.
        nlp.update([batch[step % 4], batch[(step + 1) % 4]], sgd=False)
        for _, component in nlp.pipeline:
            component.finish_update(optimizer)
        optimizer.step_schedules()
    return encoder_weights(nlp)
