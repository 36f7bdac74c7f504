"""One test has the only cluster, since parallel test runners would each start a fixture's."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest
from pipeline.building import make_nlp, scramble
from tiny import EXAMPLE

from spacy_lottery.deployment import prediction
from spacy_lottery.labelling import job

RULES = """
import os, pathlib, threading, time
import spacy

lock = threading.Lock()  # cannot be pickled

@spacy.registry.misc("years")
def years(doc):
    if "RAY_JOB_ID" in os.environ and not os.path.exists("died"):
        pathlib.Path("died").touch()
        os._exit(1)
    with lock:
        return [(t.i, t.i + 1, "YEAR") for t in doc if t.shape_ == "dddd"]

@spacy.registry.misc("beyond")
def beyond(doc):
    return [(0, 999, "X")]

@spacy.registry.misc("stall")
def stall(doc):
    import ray

    pathlib.Path("address.tmp").write_text(ray.get_runtime_context().gcs_address)
    os.replace("address.tmp", "address")
    time.sleep(600)
"""
# Runs in every Python process of the cluster: it records and refuses any outside address.
GUARD = """
import sys

def refuse(event, args):
    if event == "socket.getaddrinfo":
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        with open({log!r}, "a") as log:
            print(host, file=log)
        raise OSError(host)

sys.addaudithook(refuse)
"""
LABEL = "label", "text.txt", "--code", "rules.py"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = (EXAMPLE / "raw.txt").read_text(encoding="utf8").splitlines()[:150]
    lines += ["Flu  in\tohio , 5 mg in 1918 ", *lines[:5]]
    Path("text.txt").write_text("\n".join(lines), encoding="utf8")
    records = ({"id": number, "text": text} for number, text in enumerate(["", *lines]))
    Path("text.jsonl").write_text("\n".join(map(json.dumps, records)))
    Path("rules.py").write_text(RULES)


@pytest.fixture
def stalled(tmp_path, monkeypatch):
    """`label --ray-workers 2`, stuck in its first batch, with two more CPUs for other commands."""
    Path("old.spacy").write_text("earlier")
    Path("guard").mkdir()
    Path("guard/sitecustomize.py").write_text(GUARD.format(log=str(tmp_path / "outside")))
    monkeypatch.setenv("RAY_AUTH_TOKEN", "5" * 64)
    command = *LABEL, "old.spacy", "--function", "stall", "--ray-workers", "2"
    with tempfile.TemporaryDirectory() as short:  # a socket's path has at most 107 bytes
        monkeypatch.setenv("RAY_TMPDIR", short)
        leftover = Path(short, "ray", "ray_current_cluster")
        leftover.parent.mkdir()
        leftover.write_text(f"{tmp_path}/no-cluster")
        settings = {
            "RAY_ADDRESS": leftover.read_text(),
            "RAY_OVERRIDE_RESOURCES": '{"CPU": 4}',
            "PYTHONPATH": str(tmp_path / "guard"),
        }
        with subprocess.Popen(
            [sys.executable, "-m", "spacy_lottery", *command],
            env=os.environ | settings,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                while not Path("address").exists():
                    assert process.poll() is None, process.stderr.read()
                    time.sleep(0.1)
                yield process
            finally:
                process.terminate()


@pytest.mark.filterwarnings("ignore::DeprecationWarning:ray")
def test_a_local_cluster(cli, encoder, stalled, monkeypatch):
    address = Path("address").read_text()

    def same_on_ray(*args, workers=2, code=0, written=()):
        def run(*more):
            for name in written:
                Path(name).unlink(missing_ok=True)
            lines = cli(*args, *more, code=code).splitlines()
            printed = [line for line in lines if not line.startswith(("Labelling", "Predicting"))]
            return printed, [Path(name).read_bytes() for name in written]

        alone = run()
        assert run("--ray-address", address, "--ray-workers", workers) == alone
        return "\n".join(alone[0])

    # Many more batches than are under way at once.
    monkeypatch.setattr(job, "BATCH_SIZE", 8)
    monkeypatch.setattr(prediction, "_PART_CHARS", 1500)
    scramble(make_nlp(encoder)).to_disk("model")
    Path("places.txt").write_text("Ohio\nUS\nNew York\n")
    Path("doses.jsonl").write_text('{"label": "DOSE", "pattern": [{}, {"LOWER": "mg"}]}')
    sources = (
        "--terms=LOC=places.txt",
        "--patterns=doses.jsonl",
        "--function=years",
        "--model=model",
    )
    written = "out.spacy", "out.spacy.sources.json"
    printed = same_on_ray(*LABEL, "out.spacy", *sources, "--deduplicate", written=written)
    assert "but for letter case" in printed
    assert "Dropped 5" in printed
    assert "Never hit" not in printed
    assert Path("died").exists()  # a worker that is replaced changes nothing, and prints nothing

    printed = same_on_ray("predict", "model", "text.jsonl", "found.spacy", written=["found.spacy"])
    assert "Wrote 157 texts" in printed

    printed = same_on_ray(*LABEL, "old.spacy", "--function", "beyond", workers=1, code=1)
    assert printed.startswith("Error: A labelling function gave (0, 999, 'X')")

    driver = psutil.Process(stalled.pid)
    processes, hosts = [driver, *driver.children(recursive=True)], set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            hosts |= {ip_address(socket.laddr.ip) for socket in process.net_connections()}
    assert hosts
    assert all((getattr(host, "ipv4_mapped", None) or host).is_loopback for host in hosts)
    assert not Path("outside").exists()

    stalled.send_signal(signal.SIGINT)
    assert "Traceback" not in stalled.communicate()[1]
    assert stalled.returncode == 130
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            assert process.status() == psutil.STATUS_ZOMBIE, process.cmdline()
    assert [path.read_text() for path in Path().glob("*old.spacy*")] == ["earlier"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("label text.txt out.spacy --function f --ray-workers 2", "'spacy-lottery[ray]'"),
        ("predict model text.txt out.jsonl --ray-address auto", "'spacy-lottery[ray]'"),
        ("predict model text.txt out.jsonl --ray-address local", "HOST:PORT or auto"),
        ("predict model text.txt out.jsonl --ray-address ray://head:10001", "Ray Client"),
        ("predict model text.txt out.jsonl --ray-workers 2 --n-process 2", "one CPU core"),
        ("predict model text.txt out.jsonl --ray-workers 2 --gpu-id 0", "one CPU core"),
    ],
)
def test_faults_without_ray(cli, monkeypatch, args, message):
    monkeypatch.setitem(sys.modules, "ray.data", None)
    (line,) = cli(*args.split(), code=1).splitlines()
    assert message in line
