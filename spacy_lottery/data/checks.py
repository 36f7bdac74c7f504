"""Faults that are cheaper to find before training than after it."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from spacy.tokens import Doc

from spacy_lottery.data.errors import DataError
from spacy_lottery.data.labels import case_clashes
from spacy_lottery.data.texts import text_key


def check_training_data(
    train: Mapping[str, Sequence[Doc]], held_out: Mapping[str, Sequence[Doc]] | None = None
) -> None:
    """Raise on an empty corpus, one with no entity, and labels that differ only in case.

    Keys name the corpora in messages. Dev and test sets, in `held_out`, get the same checks.
    """
    corpora = (*train.items(), *(held_out or {}).items())
    check_counts(
        {
            name: (sum(map(bool, docs)), {ent.label_ for doc in docs for ent in doc.ents})
            for name, docs in corpora
        }
    )


def check_counts(corpora: Mapping[str, tuple[int, Collection[str]]]) -> None:
    """`check_training_data`, given each corpus's number of sentences and its labels."""
    for name, (sentences, labels) in corpora.items():
        if not sentences:
            raise DataError(
                name,
                "no sentences to use. Check that the file is not empty, and that it holds more"
                " than the dev and test sentences, which are removed from training data.",
            )
        if not labels:
            raise DataError(
                name,
                f"no entity in {sentences} sentences. Run `spacy-lottery inspect` on it, and"
                " check the tag column, --lang, or the term lists that labelled it.",
            )
    by_name = {name: labels for name, (_, labels) in corpora.items()}
    for label, name, first, origin in case_clashes(by_name):
        raise DataError(
            name,
            f"the label {label!r} differs only in case from {first!r} in {origin},"
            " so they would be learnt as two types. Spell them alike.",
        )


def remove_held_out(
    docs: Iterable[Doc], held_out: Iterable[Doc] | Mapping[str, Iterable[Doc]]
) -> list[Doc]:
    """The docs whose text is not a held-out doc's, however either was tokenised or spaced."""
    corpora = held_out.values() if isinstance(held_out, Mapping) else [held_out]
    keys = {text_key(doc.text) for corpus in corpora for doc in corpus}
    return [doc for doc in docs if text_key(doc.text) not in keys]
