"""Choosing a run's result, and gathering the evidence for its report."""

import filecmp
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_lottery.data import read_json, text_key
from spacy_lottery.data.docbin import stored_docs
from spacy_lottery.errors import LotteryError
from spacy_lottery.evaluation.predicting import Predictions
from spacy_lottery.evaluation.sampling import sample_words
from spacy_lottery.evaluation.scores import Judged, Mention, judge, score_judged
from spacy_lottery.evaluation.significance import paired_test
from spacy_lottery.evaluation.weak_labels import WEAK_LABELS
from spacy_lottery.labelling.provenance import Provenance
from spacy_lottery.pipeline.confidence import Calibration
from spacy_lottery.report.advice import advise
from spacy_lottery.report.figures import Evidence
from spacy_lottery.report.overview import Overview, spellings
from spacy_lottery.report.stages import describe_mask, describe_stage
from spacy_lottery.training.corpus import get_ner
from spacy_lottery.training.run import Run
from spacy_lottery.training.sentences import split_sentences
from spacy_lottery.training.steps import Log, MakeMask, Train

_COMPARED_WORDS = 30_000  # bounds the passes of the models that are not the result
_NO_SOURCES = "their sources are unknown, and the weak file lacks the gold sentences."


class Review:
    """A trained run's models and data. No model runs twice over a text.

    result: the path of the model that the run delivers.
    decision: the test on dev data that chose it, if there was one.
    gold: the role of the data that it is scored on, if there is any.
    """

    def __init__(self, run: Run) -> None:
        self.run, self.result = run, run.result
        self.decision: dict[str, Any] | None = None
        self.predictions = Predictions()
        self.gold = next((x for x in ("test", "dev") if x in run.record["corpora"]), None)
        self._has_weak = "weak" in run.record["corpora"]
        self._corpora: dict[str, list[Doc]] = {}
        self._steps = [step for step in run.plan.steps if run.outcome(step)]
        self._trained = {str(s.folder / "model"): s for s in self._steps if isinstance(s, Train)}
        self.models = {"final": run.result}
        for path, step in self._trained.items():
            if path != run.result and (step.name == "clean" or step.phase == "weak"):
                self.models["clean_only" if step.name == "clean" else "weak_stage"] = path

    @classmethod
    def of_model(cls, model: Path, nlp: Language, code: Path | None = None) -> Review:
        """Of the finished run whose result lies at `model`, and is loaded as `nlp`.

        Opening a run imports its code, so one that has any is opened only if `code` names it.
        """
        folder, head = model.resolve().parent, Path("lottery_ner", "model")
        ends = folder / "plan.json", folder / "stages" / "finetune.json"
        if not (folder / "run.json").is_file() or not (model / head).is_file():
            raise LotteryError("the model is not in a run's folder")
        if not all(map(Path.is_file, ends)) or not filecmp.cmp(*ends, shallow=False):
            raise LotteryError("the model's run has been planned anew, and is not finished")
        own = read_json(folder / "run.json")["settings"]["code"]
        if own and not (code and code.resolve() == Path(own).resolve()):
            raise LotteryError(f"the model's run needs its own code: give --code {own}")
        review = cls(run := Run(folder))
        needed = [run.result, *map(run.plan.corpus, run.record["corpora"])]
        if not all(Path(path).exists() for path in needed):
            raise LotteryError("the stages or the corpus of the model's run are gone")
        for path in filter(None, map(review.models.get, ("final", "clean_only"))):
            if (path / head).is_file() and filecmp.cmp(path / head, model / head, shallow=False):
                review.result = path
                review.predictions.use(path, nlp)
                return review
        raise LotteryError("the stages of the model's run are gone, or made another model")

    def corpus(self, role: str | None) -> list[Doc]:
        if role not in self.run.record["corpora"] or role is None:
            return []
        if role not in self._corpora:
            stored = stored_docs(Path(self.run.plan.corpus(role)), Vocab())
            self._corpora[role] = [doc for _, doc in stored]
        return self._corpora[role]

    def choose_result(self, log: Log = print) -> str:
        """The final model, unless it is significantly worse than the clean-only one on dev data."""
        dev = sample_words(self.corpus("dev"), _COMPARED_WORDS)
        if dev and (baseline := self.models.get("clean_only")):
            judged = (self.predictions.judge(model, dev) for model in (self.run.result, baseline))
            self.decision = test = paired_test(*judged)
            if test["significant"] and test["difference"] < 0:
                self.result = baseline
                log(
                    f"On the dev data the final model is {-100 * test['difference']:.1f} F1 worse "
                    f"than the clean-only one (p = {test['p_value']:.2g}), so the clean-only model "
                    "is the result."
                )
        return self.result

    def calibrate(self, calibration: Calibration) -> None:
        """Report the result's confidences as the finished pipeline will give them. Call it once."""
        get_ner(self.predictions.pipeline(self.result)).calibration = calibration
        self.predictions.rescale(self.result, lambda raw: float(calibration([raw])[0]))

    def scores(self) -> dict[str, Any]:
        """The result's scores on the gold data, or nothing."""
        gold = self.corpus(self.gold)
        return score_judged(self.predictions.judge(self.result, gold)) if gold else {}

    def write_report(self) -> dict[str, Any]:
        """Write report.html and report.json in the run's folder, and return the figures."""
        from spacy_lottery.report.page import write_page  # matplotlib takes a second to import

        figures = self.evidence(self.corpus(self.gold), f"the {self.gold} data").figures()
        write_page(figures, self.run.folder / "report.html")
        return figures

    def evidence(self, gold: Sequence[Doc], gold_name: str) -> Evidence:
        run, clean = self.run, self.corpus("clean")
        weak = Overview.of(Path(run.plan.corpus("weak"))) if self._has_weak else None
        found = Evidence(run.folder.resolve().name, gold_name)
        found.run = {
            "recipe": run.settings.recipe,
            "seed": run.settings.seed,
            "corpora": run.record["corpora"],
            "result": "final" if self.result == run.result else "clean_only",
            "decision": self.decision,
        }
        found.seen = {"clean": spellings(clean)} if clean else {}
        found.seen |= {"weak": weak.spellings} if weak else {}
        found.training = self._training()
        found.advice = advise(
            self.predictions,
            self.result,
            self._unexposed(),
            clean,
            weak or Overview(),
            split_sentences,
        )
        if gold:
            found.judged = self.predictions.judge(self.result, gold)
            some = sample_words(gold, _COMPARED_WORDS)
            found.systems = {k: self.predictions.judge(m, some) for k, m in self.models.items()}
            if weak and (alone := self._weak_labels(some, found.notes)):
                found.systems["weak_labels"] = alone
            found.notes += self._caveats(gold)
        return found

    def _training(self) -> dict[str, Any]:
        outcome = self.run.outcome
        masks = [step for step in self._steps if isinstance(step, MakeMask)]
        return {
            "stages": [describe_stage(s.name, s.phase, outcome(s)) for s in self._steps],
            "mask": describe_mask(outcome(masks[0]), masks[0].folder / "mask.safetensors")
            if masks
            else None,
        }

    def _unexposed(self) -> str | None:
        """The last weak-stage model before any that has trained on the clean data."""
        found, clean = None, str(self.run.folder / "corpus" / "clean.spacy")
        for path, step in self._trained.items():
            if step.phase == "weak":
                start = self._trained.get(step.settings["paths.model"])
                seen = (
                    clean in step.settings["paths.train"] or "corpora.train.replay" in step.settings
                )
                if seen or (start and start.phase != "weak"):
                    break
                found = path
        return found

    def _weak_labels(self, gold: Sequence[Doc], notes: list[str]) -> list[Judged] | None:
        texts = [doc.text for doc in gold]
        held_out = (*self.corpus("dev"), *self.corpus("test"))
        stored = {d.text: d.user_data[WEAK_LABELS] for d in held_out if WEAK_LABELS in d.user_data}
        if new := [text for text in texts if text not in stored]:
            provenance = Provenance.load(Path(self.run.plan.corpus("weak")))
            obstacle = provenance.obstacle(new) if provenance else _NO_SOURCES
            if obstacle or not provenance:
                notes.append(f"The weak labels are not scored: {obstacle}")
                return None
            stored |= zip(new, provenance.label(new), strict=True)
        return [judge((Mention(*span) for span in stored[doc.text]), doc) for doc in gold]

    def _caveats(self, gold: Sequence[Doc]) -> list[str]:
        texts, notes = {text_key(doc.text) for doc in gold}, []
        if shared := sum(text_key(doc.text) in texts for doc in self.corpus("clean")):
            notes.append(f"Training had {shared} of the gold sentences, which flatters the model.")
        if "clean_only" in self.models:
            steps = (self._trained.get(self.models[key]) for key in ("clean_only", "final"))
            short, long = (len(self.run.outcome(s).get("losses", ())) if s else 0 for s in steps)
            if 0 < 1.5 * short < long:
                notes.append(
                    f"The clean-only model had {short} steps and the last stage {long}, so some of"
                    " a gain may come from training longer."
                )
        if "clean_only" in self.models and not self.corpus("dev"):
            notes.append(
                "Test data never chooses the result. With --dev, a run keeps the clean-only model"
                " if the final one is significantly worse."
            )
        elif "clean_only" not in self.models and self._has_weak and self.corpus("clean"):
            notes.append("This recipe trains no clean-only model. --recipe supervised does.")
        return notes
