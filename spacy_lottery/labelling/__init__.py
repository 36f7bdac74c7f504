"""Weak labels: sources that each write a span group, and the vote that merges them."""

from spacy_lottery.labelling.functions import FunctionSource
from spacy_lottery.labelling.loading import TermFile, load_sources
from spacy_lottery.labelling.merging import merge
from spacy_lottery.labelling.models import PipelineSource, Relabelled
from spacy_lottery.labelling.patterns import PatternSource
from spacy_lottery.labelling.sources import Source, apply_sources, check_labels
from spacy_lottery.labelling.terms import TermSource
from spacy_lottery.labelling.token_classifier import TokenClassifierSource

__all__ = [
    "FunctionSource",
    "PatternSource",
    "PipelineSource",
    "Relabelled",
    "Source",
    "TermFile",
    "TermSource",
    "TokenClassifierSource",
    "apply_sources",
    "check_labels",
    "load_sources",
    "merge",
]
