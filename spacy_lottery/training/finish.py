"""The end of a run: score its result, and put it in `model` with an account of how it was made."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import srsly
from spacy.language import DEFAULT_CONFIG
from thinc.api import Config

from spacy_lottery import data
from spacy_lottery.deployment.card import write_card
from spacy_lottery.evaluation.calibration import Outcomes, calibration_error, fit_calibration
from spacy_lottery.evaluation.scores import format_scores
from spacy_lottery.training.calibrating import default_calibration
from spacy_lottery.training.corpus import get_ner
from spacy_lottery.training.pipelines import identity, read_config, replacing_folder
from spacy_lottery.training.reporting import Review
from spacy_lottery.training.run import Run
from spacy_lottery.training.steps import Log


def finish(run: Run, gpu_id: int = -1, log: Log = print, report: bool = True) -> Path:
    """Train whatever is left, and return the folder of the finished pipeline."""
    run.advance("finetune", gpu_id, log)
    log("\nFinishing the run.")
    review = Review(run)
    review.choose_result(log)
    calibration = _calibrate(review)
    scores = review.scores()
    model, page = run.folder / "model", run.folder / "report.html"
    for stale in (page, page.with_suffix(".json")):  # they describe the model that is replaced
        stale.unlink(missing_ok=True)
    _deliver(review, model, scores, calibration)
    data.write_json(run.folder / "scores.json", scores)
    verdict = review.write_report()["verdict"]["text"] if report else ""
    run.trim()
    if scores:
        log(f"\nScores on the {review.gold} data:\n{format_scores(scores)}")
    else:
        log("\nWith no test or dev data, the model is not scored.")
    if report:
        log(f"\n{verdict}\nThe report is in {page}.")
    log(f"\nThe pipeline is in {model}. Load it with:\n    nlp = spacy.load({str(model)!r})")
    return model


def _calibrate(review: Review) -> dict[str, Any]:
    def outcomes(role: str) -> Outcomes:
        return Outcomes.of(review.predictions.judge(review.result, review.corpus(role)))

    corpora = review.run.record["corpora"]
    prior = default_calibration(review.predictions.pipeline(review.result), "clean" in corpora)
    fitted = fit_calibration(outcomes("dev"), prior)
    review.calibrate(fitted)
    about = {"fitted_on": "dev" if "dev" in corpora else "default", **fitted._asdict()}
    if "test" in corpora:  # on the data that it was fitted on, the error would flatter
        about["test_error"] = calibration_error(outcomes("test"))
    return about


def _deliver(
    review: Review, model: Path, scores: dict[str, Any], calibration: dict[str, Any]
) -> None:
    run, result = review.run, Path(review.result)
    meta: Any = srsly.read_json(result / "meta.json")
    meta.pop("_sourced_vectors_hashes", None)
    meta |= identity(
        recipe=run.settings.recipe,
        stage=result.parent.name,
        seed=run.settings.seed,
        data=run.record["corpora"],
        scored_on=review.gold,
        calibration=calibration,
        seconds={step.name: run.outcome(step)["seconds"] for step in run.plan.steps},
    )
    meta |= {"name": "lottery_ner", "performance": scores}
    ner = get_ner(review.predictions.pipeline(review.result))
    with replacing_folder(model) as scratch:
        shutil.copytree(result, scratch, copy_function=_link_weights)
        _inference_config(result).to_disk(scratch / "config.cfg")
        data.write_json(scratch / "meta.json", meta)
        ner.to_disk(scratch / "lottery_ner", exclude=["vocab", "model"])
        write_card(scratch)


def _link_weights(source: str, target: str) -> None:
    """The encoder's file is nearly all of a pipeline, and is never changed in place."""
    if Path(source).match("transformer/model"):
        with suppress(OSError):  # a file system with no hard links
            return os.link(source, target)
    shutil.copy2(source, target)


def _inference_config(pipeline: Path) -> Config:
    """Without the last stage's training settings, which name the user's files and own code."""
    config = read_config(pipeline)
    return DEFAULT_CONFIG.merge({section: config[section] for section in ("nlp", "components")})
