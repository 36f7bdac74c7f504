"""What `optimize` and `distill` share: opening a pipeline, and writing one made from it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import DEFAULT_CONFIG, Language
from spacy.tokens import Doc

from spacy_lottery import data
from spacy_lottery.deployment.card import write_card
from spacy_lottery.deployment.comparing import Change, Figures, measure
from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.encoder import Encoder
from spacy_lottery.pipeline.onnx_encoder import ARCHITECTURE, OnnxEncoder
from spacy_lottery.training.corpus import get_encoder
from spacy_lottery.training.pipelines import (
    META_KEY,
    identity,
    read_config,
    replacing_folder,
    save_pipeline,
)

Log = Callable[[str], None]

# Of the source's account of itself. All else there may be a figure that holds for it alone.
_INHERITED = ("recipe", "seed", "student", "distilled_on")
_SECTIONS = ("nlp", "components")  # the rest of a config is about training


class Derivation:
    """Checks the paths and reads the gold data at once, so that no fault shows after the work."""

    def __init__(
        self,
        model: str | Path,
        output: str | Path,
        gold: str | Path | None,
        reading: data.ReadOptions | None,
        log: Log,
        *inputs: str | Path | None,
    ) -> None:
        self.output, reading = Path(output), reading or data.ReadOptions()
        read_config(model)
        _check_folder(self.output, model, gold, reading.tags_file, *inputs)
        self.nlp = spacy.load(Path(model) if Path(model).is_dir() else str(model))
        data.check_output(self.output, self.nlp.path)
        self._strings = list(self.nlp.vocab.strings)
        if not isinstance(getattr(dict(self.nlp.pipeline).get("transformer"), "model", 0), Encoder):
            raise LotteryError(f"{model} has no `transformer` component that spacy-lottery trained")
        self.gold: list[Doc] = []
        if gold:
            report = data.ReadReport()
            self.gold = list(data.read_docs(Path(gold), self.nlp, reading, report))
            log(str(report))
            data.check_training_data({str(gold): self.gold})

    def write(
        self, nlp: Language, suffix: str, before: Figures, timed: Sequence[str], **facts: Any
    ) -> Change:
        """Save `nlp`, and measure it as it loads from there. `facts` go into its meta."""
        config = DEFAULT_CONFIG.merge({key: nlp.config.interpolate()[key] for key in _SECTIONS})
        requirements = []
        if "transformer" in nlp.pipe_names:
            requirements = [*identity()["requirements"], *nlp.meta.get("requirements", ())]
            if isinstance(encoder := get_encoder(nlp), OnnxEncoder):
                settings = {"name": encoder.attrs["name"], "window": encoder.window}
                config["components"]["transformer"]["model"] = {
                    "@architectures": ARCHITECTURE,
                    **settings,
                }
                # Beside the plain name, which `spacy package` would otherwise add with a tight pin.
                requirements.append("spacy-lottery[onnx]")
        with replacing_folder(self.output.resolve()) as scratch:
            save_pipeline(nlp, scratch, self._strings)
            config.to_disk(scratch / "config.cfg")
            after = measure(spacy.load(scratch), timed, self.gold)
            meta: Any = srsly.read_json(scratch / "meta.json")
            meta[META_KEY] = self._account(facts, "lottery_ner" in nlp.pipe_names)
            meta["name"] = f"{self.nlp.meta['name']}_{suffix}"
            meta |= {"performance": after.scores, "requirements": list(dict.fromkeys(requirements))}
            data.write_json(scratch / "meta.json", meta)
            write_card(scratch)
        return Change(before, after)

    def _account(self, facts: dict[str, Any], same_head: bool) -> dict[str, Any]:
        old = self.nlp.meta.get(META_KEY, {})
        corpora = {
            role: x for role, x in old.get("data", {}).items() if role not in ("test", "gold")
        }
        if self.gold:
            labels = [ent.label_ for doc in self.gold for ent in doc.ents]
            sizes = {"sentences": len(self.gold), "entities": len(labels)}
            corpora["gold"] = sizes | {"labels": sorted(set(labels))}
        facts = {key: old[key] for key in _INHERITED if key in old} | facts
        if same_head and "calibration" in old:
            facts["calibration"] = {
                k: x for k, x in old["calibration"].items() if k != "test_error"
            }
        return identity(**facts, data=corpora, scored_on="gold" if self.gold else None)[META_KEY]


def _check_folder(output: Path, *inputs: str | Path | None) -> None:
    """Only an empty folder or an earlier result is replaced: a trained pipeline took hours."""
    data.check_output(output, *inputs)
    for path in filter(None, inputs):
        if Path(path).exists() and Path(path).resolve().is_relative_to(output.resolve()):
            raise LotteryError(f"{output} holds the input {path}. Write to another folder.")
    if not output.exists() or (output.is_dir() and not any(output.iterdir())):
        return
    try:
        meta: Any = srsly.read_json(output / "meta.json")
        meta[META_KEY]["made_by"]
    except ValueError, KeyError, TypeError:
        raise LotteryError(
            f"{output} exists, and neither optimize nor distill made it. Choose another folder."
        ) from None
