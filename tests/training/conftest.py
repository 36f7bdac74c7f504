import pytest
from tiny import EXAMPLE

from spacy_lottery.cli import app


@pytest.fixture(scope="session")
def weak(tmp_path_factory):
    """The first 120 raw sentences of the example, labelled by its term lists."""
    folder = tmp_path_factory.mktemp("weak")
    lines = (EXAMPLE / "raw.txt").read_text().splitlines()[:120]
    (folder / "raw.txt").write_text("\n".join(lines))
    args = ["label", folder / "raw.txt", folder / "weak.spacy", "--terms", EXAMPLE / "terms"]
    app([str(arg) for arg in args], standalone_mode=False)
    return folder / "weak.spacy"


@pytest.fixture
def train(cli, encoder, weak, tmp_path):
    """`spacy-lottery train` on the tiny encoder, one epoch a stage. None omits an option."""

    def run(*args, code=0, **options):
        defaults = {
            "clean": EXAMPLE / "clean.conll",
            "weak": weak,
            "encoder": encoder,
            "output": tmp_path / "run",
        }
        given = [f"--{key}={value}" for key, value in (defaults | options).items() if value]
        return cli("train", *given, "--no-report", "--set", "*.budget.epochs=1", *args, code=code)

    return run
