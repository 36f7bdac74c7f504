"""A `.spacy` file of ours is a plain DocBin, and can also be read a shard at a time."""

import random

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Corpus
from spacy.vocab import Vocab

from spacy_lottery import data
from spacy_lottery.data.docbin import stored_docs
from spacy_lottery.data.shards import Shards


def make_docs(count, seed=0):
    generator, vocab = random.Random(seed), Vocab()
    for i in range(count):
        words = [f"wörd{generator.randrange(5000)}" for _ in range(generator.randrange(1, 9))]
        doc = Doc(vocab, words, user_data={"number": i})
        doc.set_ents([Span(doc, 0, 1, f"TYPE{i % 7}")])
        doc.spans[f"source{i % 3}"] = [Span(doc, 0, len(doc), "ALL")]
        doc.cats = {"odd": i % 2}
        yield doc


def described(docs):
    return [
        (
            doc.text,
            [(ent.text, ent.label_) for ent in doc.ents],
            {name: [span.label_ for span in group] for name, group in doc.spans.items()},
            doc.cats,
            doc.user_data,
        )
        for doc in docs
    ]


@pytest.mark.parametrize("count", [0, 1, 15, 16, 256, 600])
def test_spacy_and_we_read_what_was_written(tmp_path, count):
    path, expected = tmp_path / "a.spacy", described(make_docs(count))
    assert data.write_docs(make_docs(count), path) == count
    assert described(DocBin().from_disk(path).get_docs(Vocab())) == expected
    assert described(doc for _, doc in stored_docs(path)) == expected
    assert len(list(Corpus(path)(spacy.blank("xx")))) == count
    assert [file.name for file in tmp_path.iterdir()] == ["a.spacy"]


def test_any_shard_can_be_read_alone(tmp_path):
    data.write_docs(make_docs(600), tmp_path / "a.spacy")
    shards = Shards(tmp_path / "a.spacy")
    assert len(shards) == 3
    assert described(shards.docs(1, Vocab())) == described(make_docs(600))[256:512]


def test_a_file_that_spacy_wrote_is_one_shard(tmp_path):
    DocBin(store_user_data=True, docs=make_docs(300)).to_disk(tmp_path / "a.spacy")
    shards = Shards(tmp_path / "a.spacy")
    assert len(shards) == 1
    assert described(shards.docs(0, Vocab())) == described(make_docs(300))


def test_damage_is_refused_or_changes_nothing(tmp_path):
    path, generator = tmp_path / "a.spacy", random.Random(0)
    data.write_docs(make_docs(20), path)
    whole, expected, refused = path.read_bytes(), described(make_docs(20)), 0
    for trial in range(200):
        place, damaged = generator.randrange(len(whole)), bytearray(whole)
        damaged[place] ^= 1 << generator.randrange(8)
        path.write_bytes(damaged if trial % 4 else whole[:place])
        try:
            assert described(doc for _, doc in stored_docs(path)) == expected
        except data.DataError as error:
            assert "a.spacy:1" in str(error)
            refused += 1
    assert refused > 150
