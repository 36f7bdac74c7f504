"""Making, loading and saving the pipelines that stages hand to each other."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import spacy
import srsly
import transformers
from spacy.language import Language
from spacy.strings import StringStore
from spacy.util import dot_to_object
from thinc.api import Config, fix_random_seed

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline import onnx_encoder
from spacy_lottery.training.configs import load_config
from spacy_lottery.training.corpus import get_ner

META_KEY = "lottery"  # in meta.json: how the pipeline was made
FORMAT = 1
_ENCODER, _HEAD = "components.transformer.model", "components.lottery_ner.model.head"


def model_config(
    *,
    encoder: str | None = None,
    head: str | None = None,
    lang: str | None = None,
    source: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Config:
    """The model definition. What is not given comes from the `source` pipeline, if there is one."""
    settings: dict[str, Any] = {}
    if source is not None:
        if encoder:
            raise LotteryError(
                "A pipeline to start from brings its own encoder: leave out --encoder"
            )
        old = read_config(source)
        settings["nlp.lang"] = old["nlp"]["lang"]
        settings[_ENCODER] = old["components"]["transformer"]["model"]
        if settings[_ENCODER].get("@architectures") == onnx_encoder.ARCHITECTURE:
            raise LotteryError(f"{source}: {onnx_encoder.NO_TRAINING}")
        settings[_HEAD] = old["components"]["lottery_ner"]["model"]["head"]
    if head and head != _head_name(settings.get(_HEAD, {})):
        settings[_HEAD] = {"@layers": _registered_head(head)}
        if head == "softmax":  # the model definition's own, with its settings
            del settings[_HEAD]
    if encoder:
        settings[f"{_ENCODER}.name"] = encoder
    if lang:
        settings["nlp.lang"] = lang
    return load_config("model", settings, overrides or {})


def init_model(
    output: Path,
    labels: Sequence[str],
    config: Config,
    *,
    source: str | Path | None = None,
    seed: int = 0,
) -> None:
    """Write the pipeline that a stage starts from.

    From a `source` pipeline it takes the encoder and, if the heads are of one kind, all that the
    head knows of the labels that the two share.
    """
    check_replaceable(output)
    if source is not None and output.resolve() == pipeline_folder(source).resolve():
        raise LotteryError(f"{output} is the pipeline to start from. Choose another output.")
    old = None if source is None else spacy.load(pipeline_folder(source))
    fix_random_seed(seed)
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    encoder: Any = nlp.get_pipe("transformer")
    if old is not None:
        encoder.model.from_bytes(old.get_pipe("transformer").model.to_bytes())  # type: ignore[attr-defined]
    with quiet_transformers():
        encoder.initialize(list, nlp=nlp)
    ner = get_ner(nlp)
    ner.initialize(list, labels=labels)
    if old is not None and type(ner.head) is type(get_ner(old).head):
        known = get_ner(old).labels
        shared = {i: known.index(label) for i, label in enumerate(labels) if label in known}
        ner.head.inherit(get_ner(old).head, shared)
    nlp.meta.update(identity())
    with replacing_folder(output) as scratch:
        nlp.to_disk(scratch)


def save_pipeline(nlp: Language, folder: Path, strings: Sequence[str]) -> None:
    """With the `strings` that its vocabulary had before it met the user's text, even in scoring."""
    nlp.to_disk(folder)
    StringStore(strings).to_disk(folder / "vocab" / "strings.json")


def identity(**about: Any) -> dict[str, Any]:
    """What marks a pipeline's meta as ours. Its wheel accepts any later release of this package."""
    return {
        META_KEY: {"format": FORMAT, **about},
        "requirements": [f"spacy-lottery>={version('spacy-lottery')}"],
    }


def read_config(pipeline: str | Path) -> Config:
    config = spacy.util.load_config(pipeline_folder(pipeline) / "config.cfg", interpolate=True)
    if "lottery_ner" not in config["components"]:
        raise LotteryError(f"{pipeline} has no lottery_ner component to start from")
    return config


def head_of(pipeline: str | None) -> str:
    """The name of a pipeline's head, or with none that of the model definition's."""
    return _head_name(dot_to_object(model_config(source=pipeline), _HEAD))


def _head_name(head_config: Mapping[str, Any]) -> str:
    name = head_config.get("@layers", "")
    if name.startswith("spacy_lottery."):
        return name.removeprefix("spacy_lottery.").removesuffix("_head.v1").replace("_", "-")
    return name


def check_replaceable(folder: Path) -> None:
    meta = folder / "meta.json"
    ours = meta.is_file() and META_KEY in srsly.read_json(meta)
    if folder.exists() and not ours and (folder.is_file() or any(folder.iterdir())):
        raise LotteryError(f"{folder} exists and is not a spacy-lottery pipeline. Choose another.")


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield a path to write a folder at, which replaces `folder` only once it is whole."""
    scratch = folder.with_name(f".{folder.name}.partial")
    folder.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        yield scratch
        remove_folder(folder, successor=scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove_folder(folder: Path, successor: Path | None = None) -> None:
    """It is moved aside first, so that no kill leaves half of it."""
    old = folder.with_name(f".{folder.name}.old")
    if folder.exists():
        shutil.rmtree(old, ignore_errors=True)
        folder.rename(old)
    if successor:
        successor.rename(folder)
    shutil.rmtree(old, ignore_errors=True)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide the bar and the table of unused weights that loading any encoder prints."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    hook = transformers.logging.set_tqdm_hook(
        lambda make, args, options: make(*args, **options | {"disable": True})
    )
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        transformers.logging.set_tqdm_hook(hook)


def _registered_head(name: str) -> str:
    for candidate in (f"spacy_lottery.{name.replace('-', '_')}_head.v1", name):
        if spacy.registry.has("layers", candidate):
            return candidate
    raise LotteryError(f"Unknown head {name!r}. Choose from: softmax, two-part, crf, span")


def pipeline_folder(pipeline: str | Path) -> Path:
    """The folder of a pipeline that is given as a path, or as an installed package."""
    if (Path(pipeline) / "config.cfg").is_file():
        return Path(pipeline)
    if spacy.util.is_package(str(pipeline)):
        for config in spacy.util.get_package_path(str(pipeline)).glob("*/config.cfg"):
            return config.parent
    raise LotteryError(f"{pipeline} is not a spaCy pipeline: it has no config.cfg")
