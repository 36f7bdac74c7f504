"""A pipeline's calibration error, and its F1 on whole documents.

    python scripts/benchmark_confidence.py MODEL DEV TEST

Every figure is of TEST. DEV serves only to fit the calibration.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.tokens import Doc
from spacy.util import minibatch

from spacy_lottery import data
from spacy_lottery.data.docbin import doc_record
from spacy_lottery.data.records import Record, build_doc
from spacy_lottery.evaluation.calibration import Outcomes, calibration_error, fit_calibration
from spacy_lottery.evaluation.predicting import Predictions
from spacy_lottery.evaluation.scores import score_judged, score_pipeline
from spacy_lottery.training.calibrating import default_calibration
from spacy_lottery.training.corpus import get_ner

SENTENCES = 100  # in a joined document


def join(docs: Sequence[Doc], nlp: spacy.Language) -> Doc:
    """The texts with a space between them, and all their labels."""
    whole = Record("", "")
    for record in map(doc_record, docs):
        shift = len(whole.text)
        whole.spans += [(start + shift, end + shift, label) for start, end, label in record.spans]
        whole.unknown += [(start + shift, end + shift) for start, end in record.unknown]
        whole.text += f"{record.text} "
    return build_doc(whole, nlp, data.ReadReport())


def benchmark(model: str, dev_path: str, test_path: str) -> dict[str, Any]:
    nlp = spacy.load(Path(model), config={"components.lottery_ner.threshold": 0.0})
    dev, test = (list(data.read_docs(path, nlp)) for path in (dev_path, test_path))
    get_ner(nlp).calibration = None
    predictions = Predictions()
    predictions.use(model, nlp)
    judged = predictions.judge(model, test)
    raw = Outcomes.of(judged)
    joined = score_pipeline(nlp, (join(docs, nlp) for docs in minibatch(test, SENTENCES)))
    default = default_calibration(nlp)
    fitted = fit_calibration(Outcomes.of(predictions.judge(model, dev)), default)
    calibrations = {"default": default, "dev": fitted}
    errors = {name: calibration_error(raw.scaled(each)) for name, each in calibrations.items()}
    return {
        "entities": len(raw.right),
        "calibration_error": {"raw": calibration_error(raw), **errors},
        "calibrations": {name: each._asdict() for name, each in calibrations.items()},
        "ents_f": {"apart": score_judged(judged)["ents_f"], "joined": joined["ents_f"]},
    }


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    print(json.dumps(benchmark(*sys.argv[1:]), indent=2))
