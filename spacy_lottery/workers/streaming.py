"""Ray Data over a stream of bytes that only this process can read, with the results in order.

The workers' machines may not see the input, so it reaches the dataset through a queue.
"""

import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import Any

import ray
from ray.util.queue import Queue

from spacy_lottery.errors import LotteryError
from spacy_lottery.workers.cluster import one_line

_AHEAD = 4  # items on their way for each worker: enough to keep it busy
_RETRIES = 3  # Ray Data's default is to try for ever a batch that kills its worker


def map_stream(
    items: Iterable[bytes], worker: Callable[..., Any], setup: object, workers: int
) -> Generator[bytes]:
    """Each worker is made once as `worker(setup)`, and then called with one item at a time."""
    context = ray.data.DataContext.get_current().copy()
    context.execution_options.preserve_order = True
    context.target_max_block_size = 1  # or items would wait for 128 MB of others
    context.enable_progress_bars = False
    # Items cannot be read again, so the two that hold them share this process's fate.
    here: dict[str, Any] = {
        "num_cpus": 0,
        "label_selector": {"ray.io/node-id": ray.get_runtime_context().get_node_id()},
    }
    queue = Queue(actor_options=here)
    with ray.data.DataContext.current(context), warnings.catch_warnings():
        # The limits on retries are deprecated, and have no successor yet.
        warnings.filterwarnings("ignore", "`ray_remote_args`")
        dataset = (
            ray.data.from_items([0])
            .flat_map(partial(_drain, queue), max_retries=0, **here)
            .map(
                _Actor,
                fn_constructor_args=[worker, ray.put(setup)],
                compute=ray.data.ActorPoolStrategy(size=workers),
                num_cpus=1,
                max_restarts=_RETRIES,
                max_task_retries=_RETRIES,
            )
        )
    blocks: Any = iter(
        dataset.iter_batches(batch_size=None, prefetch_batches=0, batch_format="pyarrow")
    )
    results = (item.as_py() for block in blocks for item in block["item"])
    try:
        for sent, item in enumerate(items):
            if sent >= _AHEAD * workers:
                yield next(results)
            queue.put(item)
        queue.put(None)
        yield from results
    except ray.exceptions.RayTaskError:
        raise  # a bug in the work, which needs its traceback
    except ray.exceptions.RayError as error:
        raise LotteryError(f"Ray could not finish the work: {one_line(error)}") from None
    finally:
        blocks.close()


def _drain(queue: Queue, _: object) -> Iterator[dict[str, bytes]]:
    return ({"item": item} for item in iter(queue.get, None))


class _Actor:
    def __init__(self, worker: Callable[..., Any], setup: Any) -> None:
        self._worker = worker(ray.get(setup))

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        return {"item": self._worker(row["item"])}
