"""Prediction speed of pipelines, beside three other ways to run the same encoder on the CPU.

    python scripts/benchmark_inference.py GOLD PIPELINE... --output FILE.json

GOLD is labelled sentences in any format. Its first sentences are timed in a batch, joined into long
documents, and one at a time; all of it scores the pipelines. The encoder is the first pipeline's.
The sides take turns for several rounds, and each figure is the median of its rounds.

The other three have untrained heads, which cost the same as trained ones. The Hugging Face and ONNX
Runtime sides stop at each wordpiece's best tag, and make no spaCy documents.
"""

import logging
import os
import platform
import warnings
from collections.abc import Callable
from importlib.metadata import version
from itertools import accumulate, takewhile
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Annotated, Any

import spacy
import torch
import transformers
import typer
from benchmark_training import stock_pipeline
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch

from spacy_lottery import data
from spacy_lottery.evaluation.scores import score_pipeline
from spacy_lottery.training.pipelines import read_config

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

Side = Callable[[list[str]], object]
STOCK, PLAIN = "stock spaCy", "ONNX Runtime int8"
BATCH = 8  # windows of similar length: larger batches add padding, and no speed on a CPU
WINDOW, OVERLAP = 192, 32
DOCUMENT_SENTENCES = 50


def spacy_side(nlp: Language) -> Side:
    return lambda texts: nlp(texts[0]) if len(texts) == 1 else list(nlp.pipe(texts))


def stock_side(encoder: str, gold: list[Doc]) -> Side:
    nlp, _ = stock_pipeline(encoder)
    nlp.initialize(lambda: [Example(nlp.make_doc(doc.text), doc) for doc in gold])
    return spacy_side(nlp)


def sorted_side(encoder: str, classify: Callable[[Any, Any], Any]) -> Side:
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    cut = {"truncation": True, "max_length": WINDOW, "stride": OVERLAP}

    def run(texts: list[str]) -> object:
        windows = tokenizer(texts, return_overflowing_tokens=True, **cut)["input_ids"]
        batches = minibatch(sorted(windows, key=len), BATCH)
        padded = (tokenizer.pad({"input_ids": batch}, return_tensors="pt") for batch in batches)
        return [classify(x["input_ids"], x["attention_mask"]).argmax(-1) for x in padded]

    return run


def classifier(encoder: str, dtype: torch.dtype) -> Any:
    model = transformers.AutoModelForTokenClassification
    return model.from_pretrained(encoder, num_labels=9, dtype=dtype).requires_grad_(False)


def bf16_side(encoder: str) -> Side:
    model = classifier(encoder, torch.bfloat16)
    return sorted_side(encoder, lambda ids, mask: model(ids, mask).logits)


def onnx_side(encoder: str) -> Side:
    """PyTorch's export, `quantize_dynamic`, and the runtime's own graph optimisations."""
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    example = torch.full((2, 8), 5), torch.ones(2, 8, dtype=torch.long).tril(5)
    with TemporaryDirectory() as folder:
        exported, quantised = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        torch.onnx.export(
            classifier(encoder, torch.float32),
            example,
            exported,
            input_names=["ids", "mask"],
            dynamic_axes={name: {0: "windows", 1: "pieces"} for name in ("ids", "mask")},
            opset_version=20,
            dynamo=False,
        )
        quantize_dynamic(exported, quantised)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(quantised, options)
    return sorted_side(
        encoder, lambda ids, mask: session.run(None, {"ids": ids.numpy(), "mask": mask.numpy()})[0]
    )


def workloads(gold: list[Doc], words: int) -> dict[str, tuple[list[list[str]], int]]:
    """For each way of calling, the texts of each call and the number of words in all."""
    totals = list(takewhile(lambda total: total <= words, accumulate(map(len, gold))))
    texts, few = [doc.text for doc in gold[: len(totals)]], max(1, len(totals) // 4)
    documents = [" ".join(group) for group in minibatch(texts, DOCUMENT_SENTENCES)]
    return {
        "sentences": ([texts], totals[-1]),
        "documents": ([documents], totals[-1]),
        "one at a time": ([[text] for text in texts[:few]], totals[few - 1]),
    }


def main(
    gold: Path,
    pipelines: list[Path],
    output: Annotated[Path, typer.Option()],
    words: int = 2500,
    rounds: int = 3,
) -> None:
    data.check_output(output, gold, *pipelines)
    logging.disable(logging.WARNING)
    transformers.logging.disable_progress_bar()
    warnings.simplefilter("ignore")
    config = read_config(pipelines[0])
    encoder = config["components"]["transformer"]["model"]["name"]
    docs = list(data.read_docs(gold, data.blank(config["nlp"]["lang"])))
    loads = workloads(docs, words)
    ours = {str(path): spacy.load(path) for path in pipelines}
    f1 = {name: score_pipeline(nlp, docs)["ents_f"] for name, nlp in ours.items()}
    sides = {
        STOCK: stock_side(encoder, docs),
        "Hugging Face bf16": bf16_side(encoder),
        PLAIN: onnx_side(encoder),
        **{name: spacy_side(nlp) for name, nlp in ours.items()},
    }
    speeds: dict[str, dict[str, list[float]]] = {name: {x: [] for x in loads} for name in sides}
    for side in sides.values():
        side([docs[0].text])
        side([doc.text for doc in docs[:BATCH]])
    for _ in range(rounds):
        for load, (calls, n_words) in loads.items():
            for name, side in sides.items():
                start = perf_counter()
                for texts in calls:
                    side(texts)
                speeds[name][load].append(n_words / (perf_counter() - start))

    def summary(name: str, load: str) -> dict[str, Any]:
        speed, stock, plain = (median(speeds[side][load]) for side in (name, STOCK, PLAIN))
        ratios = {"times_stock": speed / stock, "times_onnx_int8": speed / plain}
        return {"words_per_second": speed, **ratios, "rounds": speeds[name][load]}

    results = {name: {load: summary(name, load) for load in loads} for name in sides}
    print(f"Words a second, times {STOCK} and times {PLAIN}\n")
    print(f"| | {' | '.join(loads)} | F1 |\n{'|---' * (len(loads) + 2)}|")
    cell = "{words_per_second:,.0f} ({times_stock:.1f}x, {times_onnx_int8:.2f}x)"
    for name, row in results.items():
        score = f"{100 * f1[name]:.1f}" if name in f1 else ""
        print(f"| {name} | {' | '.join(map(cell.format_map, row.values()))} | {score} |")
    libraries = ("spacy", "torch", "transformers", "onnxruntime")
    record = {
        "encoder": encoder,
        "machine": platform.machine(),
        "threads": torch.get_num_threads(),
        "versions": {name: version(name) for name in libraries},
        "words": {load: n_words for load, (_, n_words) in loads.items()},
        "speed": results,
        "ents_f": f1,
    }
    data.write_json(output, record)


if __name__ == "__main__":
    typer.run(main)
