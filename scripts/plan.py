"""The project's second command: `spacy-lottery train --plan-only` with the project's variables.

Its arguments are those variables, as NAME=VALUE. A script line cannot leave out the empty ones.
"""

import shlex
import sys

from variables import read_variables

from spacy_lottery.cli import main
from spacy_lottery.errors import LotteryError

REPEATED = ("out_of_domain", "set")


def train_arguments(given: dict[str, str]) -> list[str]:
    name = given.pop("dataset")
    arguments = [f"--corpus=corpus/{name}", f"--output=training/{name}"]
    for role in ("clean", "weak", "dev", "test"):
        if rename := given.pop(role).partition("::")[2]:
            arguments.append(f"--{role}=corpus/{name}/{role}.spacy::{rename}")
    for key, value in given.items():
        values = shlex.split(value) if key in REPEATED else [value]
        arguments += [f"--{key.replace('_', '-')}={item}" for item in values if item]
    return arguments


if __name__ == "__main__":
    try:
        main(["train", "--plan-only", *train_arguments(read_variables())])
    except LotteryError as error:
        sys.exit(f"Error: {error}")
