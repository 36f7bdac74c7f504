import random

import pytest
from spacy.matcher import PhraseMatcher
from spacy.util import filter_spans

from spacy_lottery.labelling import TermSource, apply_sources, merge


def entities(nlp, text, terms, case="smart"):
    source = TermSource([(term, "X") for term in terms], case)
    (doc,) = apply_sources([nlp(text)], {"list": source})
    return [ent.text for ent in merge(doc).ents]


@pytest.mark.parametrize(
    ("text", "terms", "expected"),
    [
        ("Ironic, but iron's fine in environs", ["iron"], ["iron"]),
        ("the New York Times", ["New York", "New York Times", "York"], ["New York Times"]),
        ("renal\r\n  failure\nnow", ["renal failure"], ["renal\r\n  failure"]),
        ("nobody, the rapist", ["no body", "therapist"], []),
        ("( R)-alpha, 1 , 2 - DMH", ["(R) - alpha", "1,2-DMH"], ["( R)-alpha", "1 , 2 - DMH"]),
        ("Crohn’s\u00a0disease", ["Crohn's disease"], ["Crohn’s\u00a0disease"]),
        ("Me\u0301nie\u0300re", ["Ménière"], ["Me\u0301nie\u0300re"]),
        ("İ ß ﬁ then STRASSE flu", ["Straße", "flu"], ["STRASSE", "flu"]),
        ("a \u200b \u00b4 flu", ["flu", "\u200b"], ["flu"]),
        ("", ["flu"], []),
    ],
)
def test_matches(nlp, text, terms, expected):
    assert entities(nlp, text, terms) == expected


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("smart", ["US", "TURKEY", "Flu", "lidocaine", "new york"]),
        ("exact", ["US"]),
        ("ignore", ["US", "us", "turkey", "TURKEY", "Flu", "lidocaine", "new york"]),
    ],
)
def test_case_rules(nlp, case, expected):
    text = "US us turkey TURKEY Flu lidocaine new york"
    assert entities(nlp, text, ["US", "Turkey", "flu", "Lidocaine", "New York"], case) == expected


def test_script_without_spaces(label, write):
    terms = write("places.txt", "北京\n北京 大学\n")
    found = label("我在北京\n大学，不在北京。", "--terms", f"LOC={terms}", "--lang", "zh")
    assert found == ["北京\n大学/LOC", "北京/LOC"]


def brute_force(doc, terms, fold):
    words = [token for token in doc if not token.is_space]
    wanted = [fold(term).split() for term in terms]
    taken, found = set(), []
    for length in range(len(doc), 0, -1):
        for first in words:
            span = doc[first.i : first.i + length]
            inside = {token.i for token in span}
            whole = len(span) == length and not span[-1].is_space
            if whole and fold(span.text).split() in wanted and not inside & taken:
                taken |= inside
                found.append((span.start, span.end))
    return sorted(found)


@pytest.mark.parametrize(("case", "fold"), [("exact", str), ("ignore", str.lower)])
def test_agrees_with_brute_force(nlp, case, fold):
    rng = random.Random(0)
    words = ["ab", "Ab", "abab", "ba", "é", "éab", "7"]
    n_found = 0
    for _ in range(150):
        terms = [" ".join(rng.choices(words, k=rng.randint(1, 3))) for _ in range(6)]
        doc = nlp("".join(w + rng.choice("     \n\t") for w in rng.choices(words, k=12)))
        (spans,) = TermSource([(term, "X") for term in terms], case).find([doc])
        assert sorted((s.start, s.end) for s in spans) == brute_force(doc, terms, fold)
        n_found += len(spans)
    assert n_found > 300


def test_agrees_with_phrase_matcher(nlp):
    rng = random.Random(1)
    words = ["ab", "ba", "ab-ba", "(ab)", "2-ab", "ab,"]
    for _ in range(100):
        terms = [" ".join(rng.choices(words, k=rng.randint(1, 3))) for _ in range(6)]
        text = " ".join(rng.choices(words, k=15))
        matcher = PhraseMatcher(nlp.vocab)
        matcher.add("X", map(nlp, terms))
        expected = [span.text for span in filter_spans(matcher(nlp(text), as_spans=True))]
        assert entities(nlp, text, terms) == expected


def test_streams(nlp):
    endless = iter(lambda: nlp("flu"), None)
    labelled = apply_sources(endless, {"list": TermSource([("flu", "X")])})
    assert merge(next(labelled)).ents[0].text == "flu"
