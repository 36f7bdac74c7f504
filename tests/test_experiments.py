import json
import re
from collections import Counter
from pathlib import Path

import pytest
from tiny import EXAMPLE

from spacy_lottery import data

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def scripts(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "scripts")


def test_the_docs_hold_what_the_result_files_say():
    from experiments.grid import Experiment, by_table
    from experiments.tables import Results, fill, tables

    folder, page = ROOT / "results" / "accuracy", (ROOT / "docs" / "benchmarks.md").read_text()
    assert fill(page, Results(folder)) == page
    assert set(re.findall(r"<!-- table: ([\w-]+) -->", page)) == set(tables(Results(folder)))
    known = {run for runs in by_table().values() for run in runs}
    assert len({run.name for run in known}) == len(known)
    for path in folder.glob("*.json"):
        run = Experiment(**json.loads(path.read_text())["settings"])
        assert run in known and run.name == path.stem


def test_a_cell_has_the_mean_the_spread_and_the_seeds_that_are_missing(tmp_path):
    from experiments.grid import COVID, WIKIGOLD
    from experiments.tables import Results, fill, plot_corruption

    for run, f1 in [*zip(WIKIGOLD.seeds(), (0.8, 0.82, 0.84), strict=True), (COVID, 0.7)]:
        scores = {"ents_f": f1, "ents_weighted_f": f1 + 0.01, "ents_p": 0, "ents_r": 0}
        result = {"scores": scores, "seconds": {"a": 60, "b": 300 * f1}, "threads": 2}
        (tmp_path / f"{run.name}.json").write_text(json.dumps(result))
    page = fill("<!-- table: default -->\n| old |\n\nText\n", Results(tmp_path))
    assert "| Wikigold, 114 clean | 73.5 | 82.0 ± 2.0 |  | – | – | 5.2 |" in page
    assert "| 71.0 (1 of 3 seeds) | 70.0 (1 of 3 seeds) |" in page
    assert "| old" not in page and page.endswith("|\n\nText\n")
    plot_corruption(Results(tmp_path), tmp_path / "plot.svg")
    assert not (tmp_path / "plot.svg").exists()
    (tmp_path / "conll03,weak_size=2000,seed=0.json").write_text(json.dumps(result))
    plot_corruption(Results(tmp_path), tmp_path / "plot.svg")
    assert ">default<" in (tmp_path / "plot.svg").read_text()


def test_a_run_on_a_gpu_is_marked_and_gives_no_minutes(tmp_path):
    from experiments.grid import WIKIGOLD
    from experiments.tables import Results, fill

    for run, gpu, seconds in zip(WIKIGOLD.seeds(), (None, "a GPU"), (60, 600), strict=False):
        result = {"scores": {"ents_f": 0.8}, "seconds": {"a": seconds}, "threads": 2, "gpu": gpu}
        (tmp_path / f"{run.name}.json").write_text(json.dumps(result))
    page = fill("<!-- table: default -->\n", Results(tmp_path))
    assert "| 80.0 ± 0.0 (2 of 3 seeds)† |  | – | – | 1.0 |" in page


def test_the_gain_of_the_mask_is_over_the_seeds_that_have_both_runs(tmp_path):
    from experiments.grid import WIKIGOLD
    from experiments.tables import Results, fill

    for mask, scores in {"soft": (0.7, 0.8, 0.9), "none": (0.69, 0.77)}.items():
        for run, f1 in zip(WIKIGOLD.but(recipe="lottery", mask=mask).seeds(), scores, strict=False):
            result = {"scores": {"ents_f": f1}}
            (tmp_path / f"{run.name}.json").write_text(json.dumps(result))
    page = fill("<!-- table: masks -->\n", Results(tmp_path))
    assert "| 73.0 ± 5.7 (2 of 3 seeds) | +2.0 ± 1.4 (2 of 3 seeds) |" in page


@pytest.mark.parametrize("share", [0.0, 0.2, 0.6])
def test_corruption_changes_its_share_of_the_words(share):
    from experiments.corpora import corrupt

    before, after = (list(data.read_docs(EXAMPLE / "test.conll", data.blank("en"))) for _ in "12")
    corrupt(after, share, seed=0)
    words = [pair for docs in zip(before, after, strict=True) for pair in zip(*docs, strict=True)]
    changed = Counter(new.ent_type_ for old, new in words if old.ent_type_ != new.ent_type_)
    assert changed.total() / len(words) == pytest.approx(share, abs=0.03)
    assert len(changed) == (6 if share else 0)


def test_a_run_leaves_one_result_and_is_not_made_again(encoder, tmp_path, monkeypatch, capsys):
    from experiments import running
    from experiments.grid import BC5CDR

    home = tmp_path / "data" / "bc5cdr"
    home.mkdir(parents=True)
    for name in ("clean", "dev", "test"):
        (home / f"{name}.conll").write_text(f"Aspirin\tB-DRUG\nhelps\tO\n{name}\tO\n")
    (home / "raw.txt").write_text("Take ibuprofen daily.\n")
    (home / "terms.tsv").write_text("DRUG\tibuprofen\nDRUG\taspirin\n")
    monkeypatch.setattr(running, "WORK", tmp_path / "work")
    run = BC5CDR.but(recipe="supervised", encoder=str(encoder), seed=1)
    running.run_missing([run], str(tmp_path / "none"), tmp_path / "results", keep=False)
    assert "Skipped" in capsys.readouterr().out
    for expected in (1, 0):
        running.run_missing([run], str(home.parent), tmp_path / "results", keep=False)
        assert capsys.readouterr().out.count("[finetune]") == expected
    (path,) = (tmp_path / "results").iterdir()
    result = json.loads(path.read_text())
    assert result["settings"] == run.settings()
    assert result["scores"]["ents_per_type"]["DRUG"]["support"] == 1
    assert list(result["seconds"]) == ["init", "finetune"]
    assert not (tmp_path / "work" / "bc5cdr-1").exists()
