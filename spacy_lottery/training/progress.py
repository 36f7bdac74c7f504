"""A stage's progress: a bar in a terminal, and a plain line every tenth of the way elsewhere.

`spacy.blank` imports every installed logger, so this imports nothing else of the package.
"""

import sys
from collections.abc import Callable
from statistics import fmean
from time import perf_counter
from typing import IO, Any

from spacy.language import Language
from tqdm import tqdm


def log_progress(last_step: int) -> Callable:
    steps = last_step + 1

    def setup(nlp: Language, stdout: IO = sys.stdout, stderr: IO = sys.stderr) -> tuple:
        ner: Any = nlp.get_pipe("lottery_ner")
        done = before = len(ner.losses)  # a stage may go on from a checkpoint
        bar = tqdm(total=steps, initial=done, unit="step", file=stderr, disable=None, leave=False)
        start = 0.0

        def log_step(info: dict[str, Any] | None) -> None:
            nonlocal done, start
            if done == before:  # a refiner may have worked for minutes, unlike in later steps
                start = perf_counter()
                bar.unpause()
            done, tenth = done + 1, max(2, steps // 10)
            loss = f"loss {fmean(ner.losses[-tenth:] or [0.0]):.4f}"
            bar.set_postfix_str(loss, refresh=False)
            bar.update()
            if done == steps or (bar.disable and done % tenth == 0 and done > before + 1):
                spent = perf_counter() - start
                line = f"step {done}/{steps}  {loss}  {tqdm.format_interval(spent)}"
                if done < steps:
                    left = spent / (done - before - 1) * (steps - done)
                    line += f", {tqdm.format_interval(left)} left"
                elif info and "ents_f" in info["other_scores"]:
                    line += f"  dev F1 {100 * info['score']:.1f}"
                bar.write(line, file=stdout)
                stdout.flush()

        return log_step, bar.close

    return setup
