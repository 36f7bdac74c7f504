"""The project's variables, which a command hands to its script as NAME=VALUE."""

import re
import sys
from difflib import get_close_matches

import psutil
import srsly

from spacy_lottery.errors import LotteryError


def read_variables() -> dict[str, str]:
    """Refuses a misspelt one. spaCy drops it without a word, so only its command line shows it."""
    known = srsly.read_yaml("project.yml")["vars"]
    for argument in psutil.Process(psutil.Process().ppid()).cmdline():
        if (match := re.match(r"--vars\.([^=]*)", argument)) and (
            match[1].replace("-", "_") not in known
        ):
            close = get_close_matches(match[1].lower(), known, 1)
            hint = f"Did you mean --vars.{close[0]}?" if close else "project.yml lists them."
            raise LotteryError(f"The project has no variable {match[1]}. {hint}")
    return dict(word.split("=", 1) for word in sys.argv[1:])
