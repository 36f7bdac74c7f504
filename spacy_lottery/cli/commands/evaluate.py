from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from spacy_lottery.cli import options
from spacy_lottery.cli import training_options as shared
from spacy_lottery.errors import LotteryError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

    from spacy_lottery.report.figures import Evidence


def command(
    model: Annotated[str, Argument(metavar="MODEL", help="A pipeline's folder or package name.")],
    gold: Annotated[Path, Argument(metavar="GOLD", help="Labelled data, in any format.")],
    output: Annotated[Path | None, Option(metavar="FILE", help="Write the scores as JSON.")] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a report, and FILE.json beside it.")
    ] = None,
    threshold: Annotated[
        float | None, Option(min=0, max=1, help="Leave out entities of a lower confidence.")
    ] = None,
    code: Annotated[
        Path | None, Option(metavar="FILE", help="Python that the pipeline or its run needs.")
    ] = None,
    gpu_id: shared.Gpu = -1,
    format: options.Format = None,
    token_column: options.TokenColumn = None,
    tag_column: options.TagColumn = None,
    label_map: options.LabelMap = None,
    tags_file: options.TagsFile = None,
    offsets: options.Offsets = None,
) -> None:
    """Score a pipeline's entities: by type, micro, and weighted by support."""
    import spacy

    from spacy_lottery import data
    from spacy_lottery.deployment.prediction import set_threshold
    from spacy_lottery.environment import import_code, use_gpu
    from spacy_lottery.evaluation.scores import format_scores, score_judged, score_pipeline

    if output:
        data.check_output(output, gold, tags_file)
    if report:
        from spacy_lottery.report.page import check_page, write_page

        check_page(report, output, gold, tags_file)
    if code:
        import_code(code)
    use_gpu(gpu_id)
    nlp = spacy.load(Path(model) if Path(model).is_dir() else model)
    if threshold is not None:
        set_threshold(nlp, threshold)
    reading = data.ReadOptions(format, token_column, tag_column, label_map, tags_file, offsets)
    account = data.ReadReport()
    docs = list(data.read_docs(gold, nlp, reading, account))
    print(account)
    data.check_training_data({str(gold): docs})
    evidence = _evidence(model, nlp, docs, gold.name, code) if report else None
    scores = score_judged(evidence.judged) if evidence else score_pipeline(nlp, docs)
    print(format_scores(scores))
    known = {label for labels in nlp.pipe_labels.values() for label in labels}
    if foreign := sorted(scores["ents_per_type"].keys() - known):
        print(f"The model has no label {', '.join(foreign)}. It has: {', '.join(sorted(known))}")
    if output:
        data.write_json(output, scores)
    if report and evidence:
        if threshold:
            evidence.notes.append(f"The model leaves out entities of confidence under {threshold}.")
        write_page(evidence.figures(), report)
        print(f"The report is in {report}.")


def _evidence(
    model: str, nlp: Language, gold: list[Doc], gold_name: str, code: Path | None
) -> Evidence:
    from spacy_lottery.evaluation.predicting import Predictions
    from spacy_lottery.report.figures import Evidence
    from spacy_lottery.training.reporting import Review

    try:
        review = Review.of_model(Path(model), nlp, code)
    except LotteryError as reason:
        note = f"This report has no comparison, training or advice: {reason}."
        print(note)
        predictions = Predictions()
        predictions.use(model, nlp)
        name = Path(model).resolve().name
        return Evidence(name, gold_name, predictions.judge(model, gold), notes=[note])
    return review.evidence(gold, gold_name)
