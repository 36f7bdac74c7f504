"""One pass of the encoder, shared out among processes that all hold the same batch.

Each encodes some of the windows and gets the vectors of all, so whatever follows the encoder sees
a whole batch, as in one process. DistributedDataParallel would need every loss to be a plain mean.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch import distributed as dist

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.batching import parts

_BUCKET = 1 << 23  # the numbers that are summed in one call


class Share:
    """This process's windows of a batch, as `ids` and `lengths`. It may have none."""

    def __init__(self, group: dist.ProcessGroup, ids: Tensor, lengths: Sequence[int]) -> None:
        self._group, self._rank = group, group.rank()
        _check_same(group, ids)
        owners, self._loads = [0] * len(lengths), [0] * group.size()
        for i in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
            owners[i] = self._loads.index(min(self._loads))
            self._loads[owners[i]] += lengths[i]
        self._owners = torch.tensor(owners).repeat_interleave(torch.tensor(lengths))  # by wordpiece
        self.ids = ids[self._owners == self._rank]
        self.lengths = [n for n, owner in zip(lengths, owners, strict=True) if owner == self._rank]

    @contextmanager
    def own_dropout(self, device: torch.device) -> Iterator[None]:
        """Draw other masks than the other shares, and then go on from rank 0's random state.

        Rank 0 always has a window, so that state moves on whenever the encoder has dropout.
        """
        on_gpu = device.type == "cuda"
        generator = (
            torch.cuda.default_generators[device.index] if on_gpu else torch.default_generator
        )
        if self._rank:
            generator.manual_seed(int(torch.randint(1 << 62, (), device=device)) + self._rank)
        yield
        state = generator.get_state()
        copy_from_first(self._group, [state])
        generator.set_state(state)

    def gather(self, own: Tensor) -> Tensor:
        """The vectors of the whole batch, from those of this share."""
        padded = nn.functional.pad(own.detach(), (0, 0, 0, max(self._loads) - len(own)))
        shares = [torch.empty_like(padded) for _ in self._loads]
        dist.all_gather(shares, padded, self._group)
        whole = own.new_empty(len(self._owners), own.shape[1])
        for rank, (share, load) in enumerate(zip(shares, self._loads, strict=True)):
            whole[self._owners == rank] = share[:load]
        return whole

    def backward(self, encoder: nn.Module, own: Tensor, d_whole: Tensor) -> None:
        """Add the whole batch's gradient to the encoder's, in every process."""
        if self._rank:  # all hold what earlier passes accumulated, and it must count once
            encoder.zero_grad()
        if self.lengths:
            own.backward(d_whole[self._owners == self._rank])
        _sum_gradients(self._group, list(encoder.parameters()))


def copy_from_first(group: dist.ProcessGroup, tensors: Iterable[Tensor]) -> None:
    for tensor in tensors:
        dist.broadcast(tensor, group=group, group_src=0)


def _check_same(group: dist.ProcessGroup, ids: Tensor) -> None:
    ours = zlib.crc32(ids.numpy().tobytes())
    first = torch.tensor(ours)
    copy_from_first(group, [first])
    if first != ours:
        raise LotteryError(
            "The processes got different batches. They must all see the same files, and a reader "
            "or refiner of your own must take its random numbers from the stage's seed."
        )


def _sum_gradients(group: dist.ProcessGroup, parameters: Sequence[Tensor]) -> None:
    """What has no gradient in any process keeps none, and a sparse one stays sparse."""
    kinds = torch.tensor([0 if p.grad is None else 1 + p.grad.is_sparse for p in parameters])
    dist.all_reduce(kinds, dist.ReduceOp.MAX, group)
    dense = []
    for parameter, kind in zip(parameters, kinds.tolist(), strict=True):
        if kind == 2:
            parameter.grad = _sum_rows(group, parameter)
        elif kind == 1:
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
            dense.append(parameter.grad)
    for bucket in parts(dense, Tensor.numel, _BUCKET):
        flat = torch.cat([gradient.reshape(-1) for gradient in bucket])
        dist.all_reduce(flat, group=group)
        for gradient, total in zip(bucket, flat.split([x.numel() for x in bucket]), strict=True):
            gradient.copy_(total.view_as(gradient))


def _sum_rows(group: dist.ProcessGroup, embedding: Tensor) -> Tensor:
    """Send only the rows that some process has used. NCCL cannot sum sparse tensors itself."""
    own = embedding.grad
    used = embedding.new_zeros(len(embedding), dtype=torch.uint8)
    if own is not None:
        used[own._indices()[0]] = 1
    dist.all_reduce(used, dist.ReduceOp.MAX, group)
    rows = used.nonzero()[:, 0]
    values = embedding.new_zeros(len(rows), embedding.shape[1])
    if own is not None:
        values.index_add_(0, torch.searchsorted(rows, own._indices()[0]), own._values())
    dist.all_reduce(values, group=group)
    return torch.sparse_coo_tensor(rows[None], values, embedding.shape, check_invariants=False)
