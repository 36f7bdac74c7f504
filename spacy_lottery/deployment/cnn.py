"""A plain spaCy `ner` pipeline, trained on the entities that a teacher finds."""

from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Span
from spacy.training import Example
from thinc.api import Adam

from spacy_lottery.deployment.derivation import Log
from spacy_lottery.deployment.lessons import Lessons
from spacy_lottery.errors import LotteryError
from spacy_lottery.training.budget import warmup_linear

_WORDS, _MOST_EPOCHS = 600_000, 20
_RATE, _DROPOUT = 2e-3, 0.1


def cnn_epochs(lessons: Lessons) -> float:
    return lessons.epochs(_WORDS, _MOST_EPOCHS)


def train_cnn(teacher: Language, lessons: Lessons, batches: list[list[int]], log: Log) -> Language:
    log("Labelling the text.")
    each = lessons.with_progress([[i] for i in range(len(lessons.sentences))], "Labelling")
    texts = (lessons.sentences[i] for (i,) in each)
    found = [[(e.start, e.end, e.label_) for e in doc.ents] for doc in teacher.pipe(texts)]
    labels = sorted({label for entities in found for *_, label in entities})
    if not labels:
        raise LotteryError(
            "The pipeline finds no entity in this text, so there is nothing to learn"
        )
    if unseen := sorted(set(teacher.pipe_labels["lottery_ner"]) - set(labels)):
        log(f"The pipeline finds no {', '.join(unseen)} in this text, so the student never will.")

    settings = {key: teacher.config["nlp"][key] for key in ("lang", "tokenizer")}
    nlp: Any = spacy.blank(settings["lang"], config={"nlp": settings})
    tokenizer: Any = teacher.tokenizer
    nlp.tokenizer.from_bytes(tokenizer.to_bytes(exclude=["vocab"]))
    ner = nlp.add_pipe("ner")

    def example(index: int) -> Example:
        reference = nlp.make_doc(lessons.sentences[index])
        predicted = reference.copy()
        reference.set_ents([Span(reference, *entity) for entity in found[index]])
        return Example(predicted, reference)

    for label in labels:
        ner.add_label(label)
    ner.initialize(lambda: map(example, batches[0]), nlp=nlp)
    rates: Any = warmup_linear(_RATE, len(batches) - 1)
    optimizer = Adam(rates, use_averages=False)
    log("Training the student.")
    for batch in lessons.with_progress(batches, "Training"):
        nlp.update(list(map(example, batch)), drop=_DROPOUT, sgd=optimizer)
        optimizer.step_schedules()
    return nlp
