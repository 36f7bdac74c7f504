"""The processes that `torchrun` started: how they meet, talk and fail together."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import timedelta
from itertools import count
from typing import Any, cast

import torch
from torch import distributed as dist

from spacy_lottery.errors import LotteryError, ReportedError

# PyTorch needs some limit. A process that dies is noticed at once, by its closed connections.
_PATIENCE = timedelta(days=20)
_meetings = count()  # a script may train several times

team: ContextVar[dist.ProcessGroup | None] = ContextVar("team", default=None)


def is_launched() -> bool:
    return dist.is_torchelastic_launched() and int(os.environ["WORLD_SIZE"]) > 1


@contextmanager
def meet(output: str, on_gpu: bool) -> Iterator[dist.ProcessGroup]:
    """Set `team` for the block. An error in any process ends the block in all of them."""
    store, rank, size = next(dist.rendezvous("env://", timeout=_PATIENCE))
    # torchrun's store outlives the processes that it restarts.
    attempt = os.environ["TORCHELASTIC_RESTART_COUNT"]
    store = dist.PrefixStore(f"spacy_lottery/{attempt}/{next(_meetings)}", store)
    backend = "cpu:gloo,cuda:nccl" if on_gpu else "gloo"
    if dist.is_initialized():  # by the user's script, which keeps its group
        joined: object = dist.new_group(backend=backend, timeout=_PATIENCE)
    else:
        dist.init_process_group(backend, None, _PATIENCE, size, rank, store)
        joined = dist.group.WORLD
    group = cast(dist.ProcessGroup, joined)  # every process is a member
    token = team.set(group)
    try:
        if tell(output) != output:
            raise LotteryError("Under torchrun, every process must be given the same output.")
        yield group
        # Closing a connection may drop what is still on its way.
        store.set(f"done/{rank}", "")
        store.wait([f"done/{other}" for other in range(size)])
    except Exception as error:
        failure = _first_failure(store, rank, error)
        _hang_up(group)
        if failure is error:
            raise
        raise failure from None
    finally:
        team.reset(token)
        dist.destroy_process_group(group)


def tell(message: Any = None) -> Any:
    """Return rank 0's `message` in every process. The others wait for it."""
    box = [message]
    dist.broadcast_object_list(box, group=team.get(), group_src=0, device=torch.device("cpu"))
    return box[0]


def _hang_up(group: dist.ProcessGroup) -> None:
    """Wake the processes that wait for this one, even if the user's script catches its error.

    gloo ignores `abort`, and a traceback keeps the group alive. But a timeout closes it.
    """
    for other in set(range(group.size())) - {group.rank()}:
        with suppress(RuntimeError):
            group.recv([torch.empty(1)], other, 0).wait(timedelta(milliseconds=1))


def _first_failure(store: dist.Store, rank: int, error: Exception) -> Exception:
    """What to raise, so that each machine shows the cause once, and no broken connection."""
    expected = isinstance(error, LotteryError | OSError)
    ours = str(error) if expected else f"Process {rank} failed: {error!r}"
    first = store.compare_set("failure", "", ours).decode()
    if store.add(f"shown/{os.environ['GROUP_RANK']}", 1) > 1:
        return ReportedError(first)
    return error if first == ours else LotteryError(first)
