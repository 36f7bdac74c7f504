"""The end of a run: score its result, and put it in `model` with an account of how it was made."""

import shutil
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import DEFAULT_CONFIG
from thinc.api import Config

from spacy_lottery import data
from spacy_lottery.deployment.card import write_card
from spacy_lottery.evaluation.calibration import Outcomes, calibration_error
from spacy_lottery.evaluation.scores import format_scores, score_judged
from spacy_lottery.training.calibrating import calibrate, judge_pipeline
from spacy_lottery.training.corpus import get_ner
from spacy_lottery.training.pipelines import identity, read_config, replacing_folder
from spacy_lottery.training.run import Run
from spacy_lottery.training.steps import Log


def finish(run: Run, gpu_id: int = -1, log: Log = print) -> Path:
    """Train whatever is left, and return the folder of the finished pipeline."""
    run.advance("finetune", gpu_id, log)
    corpora = run.record["corpora"]
    gold = next((role for role in ("test", "dev") if role in corpora), None)
    nlp = spacy.load(Path(run.result))
    docs = {
        role: list(data.read_docs(Path(run.plan.corpus(role)), nlp))
        for role in corpora.keys() & {"test", "dev"}
    }
    calibration: dict[str, Any] = {"fitted_on": "dev" if "dev" in docs else "default"}
    calibration |= calibrate(nlp, docs.get("dev", ()), tuned="clean" in corpora)._asdict()
    scores: dict[str, Any] = {}
    if gold:
        judged = judge_pipeline(nlp, docs[gold])
        scores = score_judged(judged)
        log(f"\nScores on the {gold} data:\n{format_scores(scores)}")
        if gold == "test":  # on the data that it was fitted on, the error would flatter
            calibration["test_error"] = calibration_error(Outcomes.of(judged))
    else:
        log("\nWith no test or dev data, the model is not scored.")

    config = _inference_config(run.result)
    meta: Any = srsly.read_json(Path(run.result) / "meta.json")
    meta.pop("_sourced_vectors_hashes", None)
    meta |= identity(
        recipe=run.settings.recipe,
        seed=run.settings.seed,
        data=corpora,
        scored_on=gold,
        calibration=calibration,
        seconds={step.name: run.outcome(step)["seconds"] for step in run.plan.steps},
    )
    meta |= {"name": "lottery_ner", "performance": scores}
    model = run.folder / "model"
    with replacing_folder(model) as scratch:
        shutil.copytree(run.result, scratch)
        config.to_disk(scratch / "config.cfg")
        data.write_json(scratch / "meta.json", meta)
        get_ner(nlp).to_disk(scratch / "lottery_ner", exclude=["vocab", "model"])
        write_card(scratch)
    data.write_json(run.folder / "scores.json", scores)
    log(f"\nThe pipeline is in {model}. Load it with:\n    nlp = spacy.load({str(model)!r})")
    return model


def _inference_config(pipeline: str) -> Config:
    """Without the last stage's training settings, which name the user's files and own code."""
    config = read_config(pipeline)
    return DEFAULT_CONFIG.merge({section: config[section] for section in ("nlp", "components")})
