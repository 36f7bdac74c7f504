"""Clean labels that look wrong.

A model that was fine-tuned on a label repeats it, right or wrong. So the evidence is the clean
set's own other sentences, what the model does with the same words in other text, and a model that
never saw the clean set.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from spacy.tokens import Doc

from spacy_lottery.evaluation.breakdowns import spelling
from spacy_lottery.evaluation.excerpts import excerpt, wording
from spacy_lottery.evaluation.mistakes import find_mistakes
from spacy_lottery.evaluation.scores import Judged, Mention, judge
from spacy_lottery.evaluation.term_advice import CONFIDENT

_MAX_WORDS, _SHORT = 6, 7
Found = Sequence[list[Mention]]
Uses = dict[str, Counter[str]]  # by spelling, how often it has each label; "" is no entity


def suspect_labels(
    clean: Sequence[Doc],
    final: Found,
    unexposed: Found | None,
    other: Sequence[Doc],
    final_on_other: Found,
    top: int,
) -> list[dict[str, Any]]:
    """The places with the most reasons first.

    final, unexposed: the entities in `clean` of a model that was trained on it, and of one that
        was not. `other` is any text that the first has labelled too.
    """
    truths = [judge((), doc) for doc in clean]
    golds = [judged.gold for judged in truths]
    names = _names(clean, golds) | _names(other, final_on_other)
    names |= _names(clean, unexposed) if unexposed else set()
    here, elsewhere = _uses(clean, golds, names), _uses(other, final_on_other, names)
    rows = []
    for index, (doc, truth) in enumerate(zip(clean, truths, strict=True)):
        # By place and the label that it should have, the reasons.
        doubts = defaultdict[Mention, list[dict[str, Any]]](list)
        theirs = unexposed[index] if unexposed else []
        stranger = {m[:2]: m for m in theirs if (m.confidence or 0) >= CONFIDENT}
        for key, place in _places(doc, truth.gold, names):
            usual, count = here[key].most_common(1)[0]
            if usual != place.label and count > here[key][place.label]:
                reason = {"reason": "inconsistent", "count": count, "of": here[key].total()}
                doubts[place._replace(label=usual)].append(reason)
            if here[key][place.label] > 1 and usual == place.label:
                continue  # a choice that is made again and again is a convention
            reading, count = (elsewhere[key].most_common(1) or [("", 0)])[0]
            if reading != place.label and count >= max(2, 0.75 * elsewhere[key].total()):
                reason = {"reason": "elsewhere", "count": count, "of": elsewhere[key].total()}
                doubts[place._replace(label=reading)].append(reason)
            guess = stranger.get(place[:2])
            # It has learnt the lists' false hits too. The final model undoes those in other text.
            if guess and guess.label != place.label and (not count or reading == guess.label):
                reason = {"reason": "unexposed", "confidence": guess.confidence}
                doubts[place._replace(label=guess.label)].append(reason)
        for _, gold, guess in find_mistakes(judge(final[index], doc)):
            if guess and (guess.confidence or 0) >= CONFIDENT:
                doubts[Mention(*guess[:3])].append({"reason": "unlearnt"})
            elif gold and not guess and (cleared := gold._replace(label="")) in doubts:
                doubts[cleared].append({"reason": "unlearnt"})
        rows += [_row(truth, proposal, reasons) for proposal, reasons in doubts.items()]
    return sorted(rows, key=lambda row: -len(row["reasons"]))[:top]


def _row(truth: Judged, proposal: Mention, reasons: list[dict[str, Any]]) -> dict[str, Any]:
    current = list(filter(proposal.overlaps, truth.gold))
    proposed = [m for m in truth.gold if m not in current] + [proposal] * bool(proposal.label)
    return {
        "text": wording(truth, proposal),
        "label": current[0].label if current else None,
        "proposed": proposal.label or None,
        "reasons": reasons,
        "example": excerpt(truth._replace(predicted=proposed), [proposal, *current[:3]]),
    }


def _names(docs: Sequence[Doc], found: Found) -> set[str]:
    texts = (doc.text for doc in docs)
    return {_key(text[m.start : m.end]) for text, ms in zip(texts, found, strict=True) for m in ms}


def _key(text: str) -> str:
    """Capitals are all that tells "WHO" from "who", so short names keep them."""
    key = spelling(text)
    return key if len(key) > _SHORT else "".join(text.split())


def _uses(docs: Sequence[Doc], found: Found, names: Collection[str]) -> Uses:
    uses: Uses = defaultdict(Counter)
    for doc, entities in zip(docs, found, strict=True):
        for key, place in _places(doc, entities, names):
            uses[key][place.label] += 1
    return uses


def _places(
    doc: Doc, entities: list[Mention], names: Collection[str]
) -> Iterator[tuple[str, Mention]]:
    """Each entity, and with the label "" each longest name that lies outside all entities."""
    text = doc.text
    yield from ((_key(text[m.start : m.end]), Mention(*m[:3])) for m in entities)
    taken = {at for m in entities for at in range(m.start, m.end)}
    free = [token.ent_iob != 0 and token.idx not in taken for token in doc]
    done = 0
    for first, token in enumerate(doc):
        for last in reversed(range(first, min(len(doc), first + _MAX_WORDS))):
            if first >= done and not token.text.isspace() and all(free[first : last + 1]):
                place = Mention(token.idx, doc[last].idx + len(doc[last]), "")
                if not doc[last].text.isspace() and (key := _key(text[slice(*place[:2])])) in names:
                    done = last + 1
                    yield key, place
