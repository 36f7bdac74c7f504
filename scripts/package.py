"""The project's last command: the model's wheel, and the spacy-lottery wheel that it requires.

    python scripts/package.py DATASET NAME VERSION

Both are built in a scratch folder. In a used one, setuptools would keep an older model's files.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

SOURCES = ("spacy_lottery", "configs", "pyproject.toml", "README.md", "LICENSE")


def python(*arguments: str | Path) -> None:
    """Run a module, and show its output only if it fails."""
    command = [sys.executable, "-m", *map(str, arguments)]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        sys.exit(result.stdout)


def package(dataset: str, name: str, version: str) -> None:
    name = name or re.sub(r"[^a-z0-9]+", "_", f"{dataset.lower()}_ner").strip("_")
    output = Path("packages", dataset)
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=output) as scratch:
        model, library = Path("training", dataset, "model"), Path(scratch, "library")
        python("spacy", "package", model, scratch, "-n", name, "-v", version, "--build", "wheel")
        library.mkdir()
        for source in map(Path, SOURCES):
            (shutil.copytree if source.is_dir() else shutil.copy)(source, library / source)
        python("build", "--wheel", library)
        wheels = [
            wheel.replace(output / wheel.name) for wheel in Path(scratch).glob("*/dist/*.whl")
        ]
    (ours,) = (wheel for wheel in wheels if not wheel.name.startswith("spacy_lottery-"))
    print(f"Install the model with:\n    pip install {' '.join(map(str, sorted(wheels)))}")
    print(f"Load it with:\n    nlp = spacy.load({ours.name.partition('-')[0]!r})")


if __name__ == "__main__":
    package(*sys.argv[1:])
