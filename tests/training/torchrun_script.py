"""What test_torchrun.py starts: several runs in one launch, since starting takes the longest.

Each process writes what it saw to RANK.json in the working folder.
"""

import json
import os
import sys
import zlib
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import spacy
import torch
from torch import distributed as dist

from spacy_lottery.cli import main
from spacy_lottery.environment import sharing
from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.component import LotteryNER
from spacy_lottery.pipeline.shim import EncoderShim
from spacy_lottery.training.api import train

RANK = int(os.environ["RANK"])
given, seen = json.loads(sys.argv[1]), {}
encode, get_loss = EncoderShim.encode, LotteryNER.get_loss
pieces, latest = Counter(), {}


def counting(self, ids, lengths, *, train, bf16):
    pieces["training" if train else "predicting"] += len(ids)
    if train:
        latest["encoder"] = self.checkpoint.model
    return encode(self, ids, lengths, train=train, bf16=bf16)


def drifting(self, *batch):
    """As if rank 1's machine rounded the head's update in another way."""
    latest["head"] = self.head
    loss = get_loss(self, *batch)
    self.head.output.bias.data += RANK * 1e-3
    return loss


def failing(self, *batch):
    if RANK == 1 and len(self.losses) == 3:
        raise OSError("rank 1 lost its disk")
    return get_loss(self, *batch)


def command(*args):
    try:
        main(list(args))
    except SystemExit as stop:
        return stop.code


def refusal(output, **settings):
    try:
        train(output, **given["dropout"] | settings)
    except LotteryError as error:
        return str(error)


with patch.object(EncoderShim, "encode", counting):
    seen["model"] = str(train("exact", **given["exact"]))
    seen["pieces"] = dict(pieces)
    with patch.object(LotteryNER, "get_loss", drifting):
        train("whole", **given["dropout"])
weights = [x.numpy().tobytes() for part in latest.values() for x in part.state_dict().values()]
seen["weights"] = sorted(map(zlib.crc32, weights))

os.environ["SPACY_LOTTERY_CHECKPOINT_SECONDS"] = "0"
with patch.object(LotteryNER, "get_loss", failing):
    seen["exits"] = [command("stage", "resumed", "finetune")]
seen["exits"].append(command("stage", "resumed", "finetune"))

dist.init_process_group("gloo")  # from here on, the script is a distributed program of its own
seen["outputs"] = refusal(f"output-{RANK}")
refiner = {"finetune.corpora.train.refiner": {"@misc": "by_rank"}}
seen["batches"] = refusal("unlike", code="by_rank.py", overrides=refiner)
nlp = spacy.load("whole/model")
if RANK == 0:  # a collective call would fail, or never return
    seen["alone"] = len(nlp("One process reads this."))
with sharing(dist.group.WORLD):
    encoder, twins = nlp.get_pipe("transformer").model, [nlp.make_doc("The same words")] * 2
    rows = [x.tensors[0] for _ in range(2) for x in encoder.begin_update(twins)[0].doc_data]
seen["dropout"] = [zlib.crc32(x.tobytes()) for x in rows]
seen["random"] = torch.rand(()).item()
dist.barrier()
Path(f"{RANK}.json").write_text(json.dumps(seen))
dist.destroy_process_group()

main(["train", "--output=refused"])  # ends the launch, as it has no data
