from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spacy_lottery.cli import options
from spacy_lottery.cli import training_options as shared

_TOOL = "prodigy, doccano or label-studio. Default: prodigy for .jsonl, label-studio for .json."


def command(
    model: Annotated[str, Argument(metavar="MODEL", help="A pipeline's folder or package name.")],
    text: Annotated[Path, Argument(metavar="TEXT", help="One text a line, JSONL or a folder.")],
    output: Annotated[Path, Argument(metavar="OUTPUT", help=".jsonl, .json, .conll or .spacy.")],
    n: Annotated[int, Option("--n", "-n", min=1, help="Sentences to choose.")] = 100,
    tool: Annotated[str | None, Option(metavar="NAME", help=_TOOL)] = None,
    exclude: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Sentences to skip, besides the run's own. Repeatable."),
    ] = None,
    pool: Annotated[
        int | None,
        Option(min=1, metavar="WORDS", help="How much text the model reads. Default: 100,000."),
    ] = None,
    gpu_id: shared.Gpu = -1,
    label_map: options.LabelMap = None,
) -> None:
    """Choose the sentences most worth annotating, and pre-annotate them."""
    from collections import Counter

    import spacy

    from spacy_lottery import data
    from spacy_lottery.environment import use_gpu
    from spacy_lottery.selection.pool import gold_files, labelled_texts
    from spacy_lottery.selection.suggesting import suggest
    from spacy_lottery.selection.tools import pick_tool, write_tasks

    tool = pick_tool(tool, output)
    data.check_output(output, text, model, label_map, *exclude or ())
    use_gpu(gpu_id)
    nlp = spacy.load(Path(model) if Path(model).is_dir() else model)
    reading, report = data.ReadOptions(label_map=label_map), data.ReadReport()
    done: list[str] = []
    for path in [*gold_files(Path(model)), *(exclude or ())]:
        done += labelled_texts(path, nlp, reading)
        print(f"Skipping the sentences of {path}.")
    texts = data.read_texts(text, report)
    docs = suggest(nlp, texts, n, exclude=done, pool_words=pool, report=report)
    write_tasks(docs, output, tool)
    print(report)
    if len(docs) < n:
        print(f"Warning: only {len(docs)} sentences were left to choose from.")
    types = Counter(entity.label_ for doc in docs for entity in doc.ents)
    print(f"Pre-annotated: {', '.join(f'{k} {x}' for k, x in sorted(types.items())) or 'nothing'}.")
    target = f"{output} for {tool}" if tool else output
    print(f"Wrote {len(docs)} sentences, {sum(map(len, docs))} words, to {target}.")
