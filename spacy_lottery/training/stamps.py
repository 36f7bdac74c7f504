"""Checksums that tell whether a step's result is up to date."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any


class Stamps:
    """Knows a checksum for each input file of a run, and for each step that it has stamped."""

    def __init__(self, inputs: Iterable[str], salt: str) -> None:
        self._known = {Path(path): checksum(Path(path)) for path in inputs if Path(path).exists()}
        self._salt = salt

    def add(self, folder: Path, inputs: Any) -> str:
        """Stamp the step that writes to `folder`. A path in `inputs` counts by what lies there."""
        text = json.dumps([self._salt, self._resolve(inputs)], sort_keys=True)
        self._known[folder] = hashlib.sha256(text.encode()).hexdigest()
        return self._known[folder]

    def _resolve(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._resolve(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._resolve(item) for item in value]
        if not isinstance(value, str):
            return value
        path = Path(value)
        if path in self._known:
            return self._known[path]
        if path.parent in self._known:
            return self._known[path.parent] + path.name
        # A step's own output path would make a moved run look changed.
        return path.name if path.parent.parent.name == "stages" else value


def checksum(path: Path) -> str:
    """Of a file, or of all the files in a folder and their names."""
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with file.open("rb") as stream:
            digest.update(bytes(file.relative_to(path)))
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
