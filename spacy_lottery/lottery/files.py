"""Importance scores and masks on disk: safetensors files that name their format."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from spacy_lottery.errors import LotteryError


def save_tensors(tensors: dict[str, Tensor], path: Path, about: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    try:
        save_file(tensors, partial, {"about": json.dumps(about)})
    except SafetensorError as error:
        raise LotteryError(f"Could not write {path}: {error}") from None
    partial.replace(path)


def load_tensors(path: Path, format: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {}).get("about", "{}"))
            if about.get("format") != format:
                raise LotteryError(f"{path} is not a {format} file")
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, about
    except FileNotFoundError:
        raise LotteryError(f"{path} does not exist") from None
    except (SafetensorError, json.JSONDecodeError) as error:
        raise LotteryError(f"{path} is damaged, or not a {format} file: {error}") from None
