"""Reading the shipped configs, and changing their settings."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from confection import ConfigValidationError
from spacy.language import DEFAULT_CONFIG
from spacy.util import dot_to_object, registry, set_dot_to_object
from thinc.api import Config

from spacy_lottery.errors import LotteryError


def load_config(name: str, settings: Mapping[str, Any], overrides: Mapping[str, Any]) -> Config:
    """A shipped config or a .cfg file, with `settings` and then the user's `overrides` applied.

    spaCy drops a misspelt key without a word, so each override must name a setting that exists.
    """
    source = Path(name) if name.endswith(".cfg") else files("spacy_lottery.configs") / f"{name}.cfg"
    config = Config().from_str(source.read_text(encoding="utf-8"), interpolate=False)
    for key, value in settings.items():
        set_dot_to_object(config, key, value)
    for key, value in overrides.items():
        try:
            if not _has(config, key):  # filling is slow, and most keys are written out
                dot_to_object(_filled(DEFAULT_CONFIG.merge(config), name), key)
            set_dot_to_object(config, key, value)
        except KeyError:
            raise LotteryError(f"{source.name} has no setting {key}") from None
    _filled(config, source.name)
    return config


def _has(config: Config, key: str) -> bool:
    try:
        dot_to_object(config, key)
    except KeyError:
        return False
    return True


def _filled(config: Config, name: str) -> Config:
    """With the defaults of its registered functions, whose arguments this checks."""
    try:
        return registry.fill(config, interpolate=True)
    except ConfigValidationError as error:
        raise LotteryError(f"Bad setting for {name}: {str(error).strip()}") from None
