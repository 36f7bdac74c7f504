"""Reading, writing, describing and splitting corpora."""

from spacy_lottery.data.checks import check_training_data, remove_held_out
from spacy_lottery.data.errors import DataError
from spacy_lottery.data.files import check_output, read_json, read_lines, replacing, write_json
from spacy_lottery.data.labels import case_clashes
from spacy_lottery.data.language import blank
from spacy_lottery.data.options import ReadOptions
from spacy_lottery.data.reading import read_docs, stream_docs
from spacy_lottery.data.report import ReadReport
from spacy_lottery.data.splitting import split_docs
from spacy_lottery.data.stats import CorpusStats, corpus_stats, format_stats
from spacy_lottery.data.texts import (
    RawText,
    filter_texts,
    is_column_file,
    read_raw,
    read_texts,
    text_key,
)
from spacy_lottery.data.writing import set_fields, write_docs

__all__ = [
    "CorpusStats",
    "DataError",
    "RawText",
    "ReadOptions",
    "ReadReport",
    "blank",
    "case_clashes",
    "check_output",
    "check_training_data",
    "corpus_stats",
    "filter_texts",
    "format_stats",
    "is_column_file",
    "read_docs",
    "read_json",
    "read_lines",
    "read_raw",
    "read_texts",
    "remove_held_out",
    "replacing",
    "set_fields",
    "split_docs",
    "stream_docs",
    "text_key",
    "write_docs",
    "write_json",
]
