import random

import numpy
import pytest
import transformers
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_lottery.pipeline.windows import MASK, Windower, sentence_starts

WORDS = ["the", "Malawi", "Zxqvbnm", ".", "?", '"', " ", "\n\n", "🦠", "<mask>", "</s>", "\u200b"]


@pytest.fixture(scope="module")
def tokenizer(encoder):
    return transformers.AutoTokenizer.from_pretrained(encoder)


def check(tokenizer, size, words):
    """Each word is read once, whole and in order, in a window that fits."""
    [windows] = Windower(tokenizer, size)([Doc(Vocab(), words)])
    ends = numpy.cumsum(windows.lengths, dtype=int)
    assert sum(windows.lengths) == len(windows.ids)
    assert all(2 < length <= size for length in windows.lengths)
    assert numpy.flatnonzero(windows.ids == 0).tolist() == (ends - windows.lengths).tolist()
    assert numpy.flatnonzero(windows.ids == 2).tolist() == (ends - 1).tolist()
    reached = 0
    for word, first, width in zip(words, windows.first, windows.widths, strict=True):
        assert (width == 0) == word.isspace()
        if width:
            spelt = tokenizer(" " + word[:200], add_special_tokens=False, split_special_tokens=True)
            assert windows.ids[first : first + width].tolist() == spelt["input_ids"][:width]
            assert first >= reached
            reached = first + width
    return windows


@pytest.mark.parametrize("size", [16, 17, 30, 64])
def test_random_documents(tokenizer, size):
    draw = random.Random(size)
    for _ in range(15):
        words = draw.sample(WORDS, draw.randint(1, len(WORDS)))
        check(tokenizer, size, draw.choices(words, k=draw.randint(1, 120)))


@pytest.mark.parametrize("words", [[], [" ", "\n"]])
def test_no_words_need_no_window(tokenizer, words):
    assert check(tokenizer, 32, words).lengths == []


def test_a_huge_token_leaves_room_for_its_neighbours(tokenizer):
    assert len(check(tokenizer, 32, ["the", "qz" * 5000, "outbreak"]).lengths) == 1


def test_words_of_a_long_sentence_have_context_on_both_sides(tokenizer):
    windows = check(tokenizer, 32, ["the"] * 500)
    for first in windows.first[5:-5]:
        assert not {0, 2} & set(windows.ids[first - 5 : first + 6].tolist())
    assert len(windows.ids) < 2 * 500


def test_a_marked_word_has_its_first_piece_masked(tokenizer):
    plain, masked = Windower(tokenizer, 64).pieces(["Zxqvbnm", MASK + "Zxqvbnm"])
    assert masked == [tokenizer.mask_token_id, *plain[1:]]


@pytest.mark.parametrize(
    ("text", "starts"),
    [
        ("It spread very fast . Many fell ill .", [0, 5]),
        ('" It spread very fast . " Many fell ill', [0, 7]),
        ('It spread very fast . " Many fell ill "', [0, 5]),
        ('" It spread fast . " Many fell ill too . " Few died "', [0, 6, 11]),
        ("Dr . Banda said so", [0]),
        ("They spoke to John F . Kennedy today", [0]),
        ("They sell fruit , etc . and more", [0]),
    ],
)
def test_sentence_starts(text, starts):
    assert sentence_starts(text.split()) == starts
