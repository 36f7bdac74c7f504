"""Starting a Ray cluster that stays on this machine, or joining the user's own."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from spacy_lottery.errors import LotteryError

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this is what keeps Ray on loopback on any system. Otherwise it asks for the
    # route to a public DNS server, and puts the address that it finds in place of 127.0.0.1.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_OTHER_CLUSTERS = ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "RAY_REDIS_ADDRESS")


@dataclass(frozen=True)
class Cluster:
    """A new local cluster, or the one at `address`. By default it has one worker for each core."""

    workers: int | None = None
    address: str | None = None

    def __post_init__(self) -> None:
        if self.address not in (None, "auto") and str(self.address).find(":") < 1:
            raise LotteryError(f"--ray-address is HOST:PORT or auto, not {self.address!r}.")
        if "://" in (self.address or ""):
            raise LotteryError(
                "Ray Data does not work through Ray Client. Run this on a node of the cluster,"
                " with --ray-address auto or HOST:PORT."
            )
        try:
            import_module("ray.data")
        except ImportError:
            raise LotteryError("This needs Ray Data: pip install 'spacy-lottery[ray]'") from None

    @contextmanager
    def connect(self) -> Iterator[int]:
        """Yield the number of workers. A cluster that was started ends with the block."""
        from unittest.mock import patch

        import psutil
        import ray
        from ray._private import node, ray_constants, worker

        with ExitStack() as stack:
            stack.enter_context(patch.dict(os.environ, _SETTINGS))
            # Ray read this setting when it was imported.
            stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
            # Even with the dashboard and usage statistics off, this server asks three clouds'
            # metadata services where it runs, and no setting stops it.
            stack.enter_context(patch.object(node.Node, "start_api_server"))
            # Despite log_to_driver, Ray prints a notice for each worker that it replaces or stops.
            stack.enter_context(patch.object(worker, "_worker_logs_enabled", False))
            stack.callback(_shut_down, set(psutil.Process().children()))
            # At any other level Ray warns that Ray Data's actors cannot restart, though they can.
            os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
            place = {"address": self.address} if self.address else self._prepare_local()
            logging.getLogger("ray.data").setLevel(logging.CRITICAL)
            try:
                ray.init(**place, logging_level=logging.CRITICAL, log_to_driver=False)
            except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                action = f"join the Ray cluster at {self.address}" if self.address else "start Ray"
                raise LotteryError(f"Cannot {action}: {one_line(error)}") from None
            yield self.workers or max(1, int(ray.cluster_resources().get("CPU", 0)))

    def _prepare_local(self) -> dict[str, Any]:
        """Set the environment for a new cluster, and return the arguments that start it."""
        for name in _OTHER_CLUSTERS:
            os.environ.pop(name, None)
        # Loopback is open to the machine's other users.
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
        return {
            "address": "local",  # with none, Ray joins the last cluster that was started here
            "num_cpus": self.workers,
            "num_gpus": 0,
            "resources": {"TPU": 0},  # Ray would ask Google's metadata service about any it found
            "include_dashboard": False,
        }


def _shut_down(older: set[Any]) -> None:
    """Ray waits for the processes that it started, but their own workers would linger."""
    import psutil
    import ray

    started = []
    for child in set(psutil.Process().children()) - older:
        with suppress(psutil.NoSuchProcess):
            started += child.children(recursive=True)
    ray.shutdown(wait_for_processes=True)
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def one_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
