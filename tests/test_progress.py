import re
import sys

import pytest
import spacy
from tiny import EXAMPLE

from spacy_lottery import progress


@pytest.fixture
def commands(tmp_path):
    spacy.blank("xx").to_disk(tmp_path / "model")
    return {
        "Labelling": [
            "label",
            EXAMPLE / "raw.txt",
            tmp_path / "a.spacy",
            "--terms",
            EXAMPLE / "terms",
        ],
        "Predicting": ["predict", tmp_path / "model", EXAMPLE / "raw.txt", tmp_path / "b.jsonl"],
        "Scoring": ["evaluate", tmp_path / "model", EXAMPLE / "test.conll"],
    }


@pytest.mark.parametrize("title", ["Labelling", "Predicting", "Scoring"])
def test_long_work_prints_plain_lines_with_the_time_left(cli, commands, monkeypatch, title):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.0)
    output = cli(*commands[title])
    shares = re.findall(rf"^{title}: +(\d+)%  \d\d:\d\d(, \d\d:\d\d left)?$", output, flags=re.M)
    assert [(int(share) // 10, bool(left)) for share, left in shares] == [
        (tenth, tenth < 10) for tenth in range(1, 11)
    ]
    assert "\r" not in output


def test_a_terminal_gets_a_bar_and_short_work_nothing(capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 1000.0)
    assert list(progress.track(["ab", "c"], "Work", 3, len)) == ["ab", "c"]
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    list(progress.track(["ab", "c"], "Work", 3, len))
    output = capsys.readouterr().err
    assert "\rWork:   0%|" in output and "\n" not in output
