import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spacy_lottery.cli import options
from spacy_lottery.cli import training_options as shared


def command(
    model: Annotated[str, Argument(metavar="MODEL", help="A pipeline's folder or package name.")],
    gold: Annotated[Path, Argument(metavar="GOLD", help="Labelled data, in any format.")],
    output: Annotated[Path | None, Option(metavar="FILE", help="Write the scores as JSON.")] = None,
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
    from spacy_lottery.environment import use_gpu
    from spacy_lottery.evaluation.scores import format_scores, score_pipeline

    if output:
        data.check_output(output, gold, tags_file)
    use_gpu(gpu_id)
    nlp = spacy.load(Path(model) if Path(model).is_dir() else model)
    reading = data.ReadOptions(format, token_column, tag_column, label_map, tags_file, offsets)
    report = data.ReadReport()
    docs = list(data.read_docs(gold, nlp, reading, report))
    print(report)
    data.check_training_data({str(gold): docs})
    scores = score_pipeline(nlp, docs)
    print(format_scores(scores))
    known = {label for labels in nlp.pipe_labels.values() for label in labels}
    if foreign := sorted(scores["ents_per_type"].keys() - known):
        print(f"The model has no label {', '.join(foreign)}. It has: {', '.join(sorted(known))}")
    if output:
        with data.replacing(output) as scratch:
            scratch.write_text(json.dumps(scores, indent=2) + "\n", encoding="utf-8")
