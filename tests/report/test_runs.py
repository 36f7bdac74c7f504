import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from spacy.language import Language

from spacy_lottery import data
from spacy_lottery.evaluation.comparison import Comparison
from spacy_lottery.evaluation.weak_labels import WEAK_LABELS
from spacy_lottery.pipeline.confidence import Calibration
from spacy_lottery.training.inputs import keep_provenance, name_sources, read_corpora
from spacy_lottery.training.reporting import Review
from spacy_lottery.training.run import Run


@pytest.fixture
def lists_alone(cli, files, tmp_path):
    """The term lists' F1 on a gold file, by the route that `inspect` takes."""

    def score(gold):
        cli("label", gold, tmp_path / "lists.spacy", "--terms", files / "terms")
        docs = (data.read_docs(x, data.blank("en")) for x in (gold, tmp_path / "lists.spacy"))
        return Comparison(*docs).tally().scores()["ents_f"]

    return score


def test_a_run_is_reported_with_one_pass_over_each_text(run, files, lists_alone, monkeypatch):
    passes, pipe = Counter(), Language.pipe

    def counting(nlp, texts):
        passes.update((nlp.path, text) for text in texts)
        return pipe(nlp, texts)

    done = run / "stages" / "self-train" / "done.json"
    done.write_text(json.dumps(json.loads(done.read_text()) | {"losses": [3, 2, 1, 1, 1, 1]}))
    review = Review(Run(run))
    with monkeypatch.context() as patch:
        patch.setattr(Language, "pipe", counting)
        review.choose_result()
        scores, figures = review.scores(), review.write_report()
    assert set(passes.values()) == {1}
    assert scores == json.loads((run / "scores.json").read_text())
    assert figures == json.loads((run / "report.json").read_text())
    systems = figures["comparison"]["systems"]
    assert list(systems) == ["weak_labels", "clean_only", "weak_stage", "final"]
    assert systems["weak_labels"]["ents_f"] == lists_alone(files / "test.conll") > 0.4
    assert figures["training"]["stages"][-1]["losses"] == [[3, 2], [6, 1]]
    assert list(figures["training"]["mask"]["safe_by_layer"]) == ["0", "1"]
    terms = figures["advice"]["contradicted_terms"]
    assert terms and all(f"{term['label']}.txt" in term["sources"] for term in terms)
    assert str(files) not in (run / "report.html").read_text() + json.dumps(figures)
    assert not any(b"terms/" in x.read_bytes() for x in (run / "model").rglob("*.*"))


@pytest.mark.parametrize("better_on", ["dev", "test"])
def test_only_dev_data_makes_the_clean_only_model_the_result(run, ruler, better_on):
    review, said = Review(Run(run)), []
    gold = [*review.corpus("dev"), *review.corpus("test")]
    answers = {e.text: e.label_ for doc in gold for e in doc.ents}
    if better_on == "test":
        answers = {
            x: answers[x] for x in answers if not any(x in d.text for d in review.corpus("dev"))
        }
    review.predictions.use(review.models["clean_only"], ruler(answers))
    review.predictions.use(review.models["final"], ruler({"zzz": "ORG"}))
    fell_back = review.choose_result(said.append) == review.models["clean_only"]
    figures = review.write_report()
    assert fell_back == (better_on == "dev") == bool(said)
    assert fell_back == ("clean-only model is the result" in (run / "report.html").read_text())
    assert fell_back == (figures["ents_f"] > 0) == (figures["run"]["result"] == "clean_only")
    assert fell_back or figures["verdict"]["outcome"] == "hurt"


def test_calibration_reaches_predictions_that_were_already_made(trained):
    early, late = Review(Run(trained)), Review(Run(trained))
    for review in (early, late):
        head = review.predictions.pipeline(review.result).get_pipe("lottery_ner").head
        head.output.bias.data[1] = 7.0
    dev = early.corpus("dev")
    raw = early.predictions.find(early.result, dev)[0][0].confidence
    for review in (early, late):
        review.calibrate(Calibration(0.5, -1.0))
    first, second = (x.predictions.find(x.result, dev)[0][0].confidence for x in (early, late))
    assert raw != first == pytest.approx(second)


def test_with_no_gold_data_the_page_says_what_it_cannot_know(run):
    record = json.loads((run / "run.json").read_text())
    del record["corpora"]["dev"], record["corpora"]["test"]
    (run / "run.json").write_text(json.dumps(record))
    review = Review(Run(run))
    assert (review.choose_result(), review.scores()) == (review.run.result, {})
    figures = review.write_report()
    assert figures["comparison"] is figures["errors"] is None
    assert figures["training"]["mask"] and figures["advice"]["contradicted_terms"]
    assert "errors cannot be known" in (run / "report.html").read_text()


def test_a_supervised_run_has_one_row(cli, files, encoder, evaluate, tmp_path):
    options = "--encoder", encoder, "--set=*.budget.epochs=1", "--output", tmp_path / "plain"
    cli("train", "--clean", files / "clean.conll", *options)
    figures = evaluate(tmp_path / "plain" / "model", files / "clean.conll")
    assert list(figures["comparison"]["systems"]) == ["final"]
    assert figures["training"]["mask"] is figures["advice"]["missing_terms"] is None
    assert "Training had 32 of the gold sentences" in figures["notes"][0]


def test_evaluate_finds_the_run_its_result_and_its_sources(run, files, evaluate, lists_alone):
    keep_provenance(name_sources((), weak=files / "weak.spacy"), run / "corpus" / "weak.spacy")
    shutil.rmtree(run / "model")
    shutil.copytree(run / "stages" / "clean" / "model", run / "model")
    figures = evaluate(run / "model", files / "other.conll")
    assert figures["run"]["result"] == "clean_only"
    alone = figures["comparison"]["systems"]["weak_labels"]
    assert alone["ents_f"] == lists_alone(files / "other.conll")


@pytest.mark.parametrize("part", ["corpus", "stages/self-train"])
def test_a_run_that_lacks_a_part_gets_the_short_report(run, files, evaluate, part):
    shutil.copytree(run / "stages" / "clean" / "model", run / "model", dirs_exist_ok=True)
    shutil.rmtree(run / part)
    assert "are gone" in evaluate(run / "model", files / "other.conll")["notes"][0]


def test_evaluate_does_not_run_a_runs_code_unasked(run, files, evaluate, tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    record = json.loads((run / "run.json").read_text())
    record["settings"]["code"] = str(tmp_path / "own.py")
    (run / "run.json").write_text(json.dumps(record))
    figures = evaluate(run / "model", files / "test.conll")
    assert figures["training"] is None and "give --code" in figures["notes"][0]
    assert not (tmp_path / "ran").exists()


def test_any_pipeline_gets_a_report_and_no_file_is_lost(cli, ruler, files, evaluate, tmp_path):
    ruler({"cholera": "DISEASE", "said": "ORG"}).to_disk(model := tmp_path / "rules")
    gold = files / "test.conll"
    figures = evaluate(model, gold, "--output", tmp_path / "scores.json")
    assert json.loads((tmp_path / "scores.json").read_text()).items() <= figures.items()
    assert figures["errors"]["kinds"]["spurious"] > 0 and figures["advice"] is None
    assert "has no lottery_ner" in cli("evaluate", model, gold, "--threshold=0.5", code=1)
    for name, message in {"scores.html": "would replace", "page.txt": "in .html"}.items():
        assert message in cli("evaluate", model, gold, "--report", tmp_path / name, code=1)


def test_a_threshold_leaves_out_entities(cli, encoder, files, tmp_path):
    from pipeline.building import make_nlp, scramble

    scramble(make_nlp(encoder, labels=["ORG"])).to_disk(tmp_path / "model")
    counts = []
    for threshold in (0, 1):
        args = f"--threshold={threshold}", "--report", tmp_path / "page.html"
        cli("evaluate", tmp_path / "model", files / "dev.conll", *args)
        counts.append(json.loads((tmp_path / "page.json").read_text())["errors"]["kinds"])
    assert counts[0]["spurious"] > counts[1]["spurious"] == 0


def test_suggest_skips_the_runs_gold_sentences(cli, trained, tmp_path):
    text = trained / "corpus" / "test.spacy"
    assert "No sentence is left" in cli(
        "suggest", trained / "model", text, tmp_path / "a.jsonl", code=1
    )


class TestWeakLabelsOnGold:
    @pytest.fixture(autouse=True)
    def folder(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        Path("raw.txt").write_text("Ada left Oslo\n")
        Path("gold.conll").write_text("Oslo B-CITY\nin O\n1843 O\n")
        Path("LOC.txt").write_text("Oslo\n")

    def labels(self, weak="weak.spacy"):
        sources = name_sources((), weak=weak, test="gold.conll")
        (gold,) = read_corpora(sources, "xx", data.ReadOptions(), print, Path("x"))["test"].docs
        return gold.user_data.get(WEAK_LABELS)

    def label(self, cli, *args, output="weak.spacy"):
        cli("label", "raw.txt", output, "--lang=xx", "--terms=LOC=LOC.txt", *args)

    def test_lists_and_patterns_are_applied_until_they_change(self, cli):
        Path("p.jsonl").write_text('{"label": "YEAR", "pattern": [{"IS_DIGIT": true}]}')
        self.label(cli, "--patterns=p.jsonl")
        assert self.labels("weak.spacy::LOC=CITY") == [(0, 4, "CITY"), (8, 12, "YEAR")]
        Path("LOC.txt").write_text("Oslo\nin\n")
        assert self.labels() is None

    def test_a_record_of_another_weak_file_is_ignored(self, cli):
        self.label(cli)
        Path("other.conll").write_text("Rome B-LOC\n")
        cli("convert", "other.conll", "weak.spacy", "--lang=xx")
        assert self.labels() is None

    def test_code_counts_only_for_the_gold_that_label_was_given(self, cli):
        Path("rules.py").write_text(
            "import spacy\n"
            "spacy.registry.misc('last', func=lambda d: [(2, 3, 'END')] * d[2].is_digit)"
        )
        self.label(cli, "--code=rules.py", "--function=last")
        assert self.labels() is None
        self.label(cli, "--code=rules.py", "--function=last", "--gold=gold.conll")
        assert self.labels() == [(0, 4, "LOC"), (8, 12, "END")]

    def test_a_weak_file_may_label_the_gold_sentences_itself(self):
        records = [("Rome", [0, 4, "CITY"]), ("Oslo  in 1843", [9, 13, "YEAR"])]
        lines = (json.dumps({"text": text, "label": [span]}) for text, span in records)
        Path("weak.jsonl").write_text("\n".join(lines))
        assert self.labels("weak.jsonl") == [(8, 12, "YEAR")]
