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

    def setup(nlp: Language, *streams: IO) -> tuple:
        bar = tqdm(total=steps, unit="step", file=sys.stderr, disable=None, leave=False)
        ner: Any = nlp.get_pipe("lottery_ner")
        done, start = 0, 0.0

        def log_step(info: dict[str, Any] | None) -> None:
            nonlocal done, start
            if not done:  # a refiner may have worked for minutes, which tells nothing of the rest
                start = perf_counter()
                bar.reset()
            done, tenth = done + 1, max(2, steps // 10)
            loss = f"loss {fmean(ner.losses[-tenth:] or [0.0]):.4f}"
            bar.set_postfix_str(loss, refresh=False)
            bar.update()
            if done == steps or (bar.disable and done % tenth == 0):
                spent = perf_counter() - start
                line = f"step {done}/{steps}  {loss}  {tqdm.format_interval(spent)}"
                if done < steps:
                    line += f", {tqdm.format_interval(spent / (done - 1) * (steps - done))} left"
                elif info and "ents_f" in info["other_scores"]:
                    line += f"  dev F1 {100 * info['score']:.1f}"
                bar.write(line, file=sys.stdout)
                sys.stdout.flush()

        return log_step, bar.close

    return setup
