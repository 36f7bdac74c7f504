import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import spacy
import torch
from safetensors.torch import load_file
from tiny import EXAMPLE, save_encoder

from spacy_lottery.cli import app
from spacy_lottery.lottery.mask import Mask
from spacy_lottery.training.api import train
from spacy_lottery.training.corpus import get_encoder, get_ner

SHORT = {"*.budget.epochs": 2, "*.budget.limit": 24, "*.budget.batch_size": 8}
EXACT = SHORT | {
    "model.components.transformer.model.bf16": False,
    # One sentence a pass: rank 1 has empty shares, and gradients accumulate.
    "finetune.budget.limit": 4,
    "finetune.budget.batch_size": 2,
    "finetune.training.accumulate_gradient": 2,
}
BY_RANK = """
import os, spacy

def refine(nlp, corpus, step):
    corpus.views = [corpus.respell([word + os.environ["RANK"] for word in corpus.words()])]

spacy.registry.misc("by_rank", func=lambda: refine)
"""


def torchrun(folder, *args):
    """Two processes on loopback. Given no port, torchrun would look up this machine's name."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    inherited = {key: x for key, x in os.environ.items() if not key.startswith("PET_")}
    with subprocess.Popen(
        [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *address, *args],
        cwd=folder,
        env=inherited | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            output = process.communicate(timeout=900)[0]
        finally:
            process.terminate()  # killing it would leave its workers behind
    return process.returncode, output


@pytest.fixture(scope="module")
def launch(tmp_path_factory, encoder, weak):
    folder = tmp_path_factory.mktemp("torchrun")
    steady = save_encoder(folder / "steady", hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    common = {"clean": str(EXAMPLE / "clean.conll"), "report": False}
    given = {
        "exact": common | {"weak": str(weak), "encoder": str(steady), "overrides": EXACT},
        "dropout": common | {"encoder": str(encoder), "overrides": SHORT},
    }
    given["exact"]["ratio"] = 0.2  # so that the mask cuts among scores above zero
    (folder / "by_rank.py").write_text(BY_RANK)
    plan = ["train", "--plan-only", f"--clean={common['clean']}", f"--encoder={encoder}"]
    plan += [f"--set={key}={value}" for key, value in SHORT.items()]
    app([*plan, f"--output={folder / 'resumed'}"], standalone_mode=False)
    train(folder / "alone", **given["exact"])
    script = Path(__file__).with_name("torchrun_script.py")
    code, output = torchrun(folder, script, json.dumps(given))
    assert (folder / "1.json").exists(), output
    ranks = [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]
    return SimpleNamespace(folder=folder, code=code, output=output, ranks=ranks)


def weights(pipeline):
    nlp = spacy.load(pipeline)
    return get_encoder(nlp).transformer.state_dict() | get_ner(nlp).head.state_dict()


@pytest.mark.parametrize("stage", ["clean", "weak", "finetune", "self-train"])
def test_two_processes_train_the_weights_of_one(launch, stage):
    two, one = (launch.folder / run / "stages" / stage for run in ("exact", "alone"))
    torch.testing.assert_close(weights(two / "model"), weights(one / "model"), rtol=0, atol=1e-6)
    two, one = (json.loads((x / "done.json").read_text())["losses"] for x in (two, one))
    assert two == pytest.approx(one, abs=1e-4)


def test_two_processes_find_the_importance_and_mask_of_one(launch):
    runs = [launch.folder / run / "stages" for run in ("exact", "alone")]
    two, one = (load_file(run / "clean" / "importance.safetensors") for run in runs)
    torch.testing.assert_close(two, one, rtol=1e-4, atol=1e-8)
    two, one = (Mask.load(run / "mask" / "mask.safetensors").safe for run in runs)
    torch.testing.assert_close(two, one)


def test_the_work_is_shared_and_only_one_process_speaks(launch):
    first, second = launch.ranks
    assert second["pieces"] == pytest.approx(first["pieces"], rel=0.2)
    assert first["model"] == second["model"] == "exact/model"
    assert launch.output.count("Recipe relabel") == 1
    assert launch.output.count("Relabelling") == 2


def test_with_dropout_the_processes_end_with_the_same_weights(launch):
    first, second = launch.ranks
    assert first["weights"] == second["weights"]
    assert first["random"] == second["random"]


def test_each_share_of_each_pass_has_its_own_dropout(launch):
    first, second = launch.ranks
    assert first["dropout"] == second["dropout"]
    assert len(set(first["dropout"])) == 4


def test_a_stage_goes_on_after_one_process_fails(launch):
    assert [rank["exits"] for rank in launch.ranks] == [[1, 0], [1, 0]]
    assert launch.output.count("Error: rank 1 lost its disk") == 1
    assert launch.output.count("Going on after step 3") == 1
    resumed, whole = (launch.folder / x / "stages/finetune/model" for x in ("resumed", "whole"))
    torch.testing.assert_close(weights(resumed), weights(whole), rtol=0, atol=0)


def test_processes_that_disagree_all_stop(launch):
    for rank in launch.ranks:
        assert "must be given the same output" in rank["outputs"]
        assert "got different batches" in rank["batches"]


def test_a_loaded_pipeline_needs_no_other_process(launch):
    assert launch.ranks[0]["alone"] == 5


def test_refused_input_ends_the_launch_with_one_message(launch):
    assert launch.code == 1
    assert launch.output.count("Error: There is nothing to train on") == 1
    assert "[rank" not in launch.output  # PyTorch's mark on a worker's traceback
    assert not (launch.folder / "refused").exists()
