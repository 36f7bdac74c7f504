"""Running a graph on ONNX Runtime, which is an optional extra."""

import ctypes
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from math import ceil
from typing import Any

import numpy
from numpy.typing import NDArray

from spacy_lottery.errors import LotteryError

_PACK_PIECES = 256  # of one run of the graph: enough to fill the products, and still in cache
_MIN_PACK_PIECES = 48  # with fewer, a thread spends its time fetching the weights


def require_extra() -> None:
    if not all(map(find_spec, ("onnx", "onnxruntime"))):
        raise LotteryError("int8 needs ONNX Runtime: pip install 'spacy-lottery[onnx]'")


def open_session(graph: bytes, threads: int, *, wide_sums: bool = False) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as the runtime starts
    import onnxruntime as runtime

    runtime.disable_telemetry_events()  # for builds that do not read the variable
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", str(int(wide_sums)))
    # Idle threads would spin on the cores that the rest of the pipeline needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    slower = ["BiasGeluFusion", "SkipLayerNormFusion"]  # than the operations that they replace
    return runtime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], disabled_optimizers=slower
    )


@cache
def sums_overflow() -> bool:
    """Whether this CPU sums int8 products in 16 bits, as x86 without VNNI does.

    The runtime has a kernel that does not, but it takes twice as long on any CPU.
    """
    from onnx.parser import parse_model

    probe = parse_model(
        '<ir_version: 9, opset_import: ["": 18]>'
        "probe (uint8[4, 64] a, int8[64, 16] b) => (int32[4, 16] y) { y = MatMulInteger(a, b) }"
    )
    inputs = {"a": numpy.full((4, 64), 255, "uint8"), "b": numpy.full((64, 16), 127, "int8")}
    (sums,) = open_session(probe.SerializeToString(), 1).run(None, inputs)
    return bool((sums != 64 * 255 * 127).any())


@cache
def _openmp_pause() -> Any:
    return (
        getattr(ctypes.CDLL(None), "omp_pause_resource_all", None) if os.name == "posix" else None
    )


class Runner:
    """Runs a graph that maps the `ids`, `positions` and `lengths` of joined windows to vectors."""

    def __init__(self, graph: bytes) -> None:
        self.graph = graph
        self._sessions: dict[int, Any] = {}  # by number of threads
        self._pid = os.getpid()

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Runner, (self.graph,)

    def __call__(
        self, ids: NDArray[numpy.int64], lengths: Sequence[int], threads: int
    ) -> NDArray[numpy.float32]:
        sizes = numpy.array(lengths, dtype=numpy.int64)
        starts = sizes.cumsum() - sizes
        positions = numpy.arange(len(ids)) - starts.repeat(sizes)
        # A thread for each pack scales better than threads that share every small operation.
        shared = len(sizes) < threads or len(ids) < threads * _MIN_PACK_PIECES
        workers = 1 if shared else threads
        session = self._session(threads // workers)
        if threads > 1 and (pause := _openmp_pause()):
            pause(1)  # after the head's work PyTorch's threads spin, on the cores that we need now
        n_packs = workers * ceil(len(ids) / (workers * _PACK_PIECES))
        packs = (starts + sizes // 2) * n_packs // len(ids)

        def run(pack: numpy.int64) -> NDArray[numpy.float32]:
            pieces = (packs == pack).repeat(sizes)
            inputs = {"ids": ids[pieces], "positions": positions[pieces]}
            return session.run(None, inputs | {"lengths": sizes[packs == pack]})[0]

        if workers == 1:
            return numpy.concatenate(list(map(run, numpy.unique(packs))))
        with ThreadPoolExecutor(workers) as pool:
            return numpy.concatenate(list(pool.map(run, numpy.unique(packs))))

    def _session(self, threads: int) -> Any:
        if self._pid != os.getpid():
            # A fork copies no thread. Running or freeing an inherited session would wait for them.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._sessions))
            self._sessions, self._pid = {}, os.getpid()
        if threads not in self._sessions:
            self._sessions[threads] = open_session(self.graph, threads, wide_sums=sums_overflow())
        return self._sessions[threads]
