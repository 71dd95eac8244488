"""Starts `torchrun` on loopback alone, and holds the scripts that its ranks run."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import torch
from torch import distributed as dist

from skyloupe_models.errors import ModelError
from skyloupe_models.ranks import join_ranks
from skyloupe_models.training import TrainPlan, TrainTask, train

HOST = "127.0.0.1"


def torchrun(*words):
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    return subprocess.run(
        [sys.executable, "-m", "tests.torchrun_helpers", "launch", *map(str, words)],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"GLOO_SOCKET_IFNAME": loopback, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )


def launch(*words):
    """Its own store would listen on every interface, but it takes over one that is running."""
    from torch.distributed.run import main

    listener = socket.create_server((HOST, 0))
    port = listener.getsockname()[1]
    store = dist.TCPStore(
        HOST, port, is_master=True, multi_tenant=True, master_listen_fd=listener.detach()
    )
    main(["--nproc-per-node=2", f"--master-addr={HOST}", f"--master-port={store.port}", *words])


def interrupted(*words):
    """The command, with a Ctrl+C that reaches only rank 1, after the second step."""
    from skyloupe.cli.main import main
    from skyloupe.cli.training import TrainingProgress

    def training(self, state):
        if state.step == 1 and os.environ["RANK"] == "1":
            signal.raise_signal(signal.SIGINT)

    TrainingProgress.training = training
    main(words)


def toy(folder, fault):
    """A timed run on ranks that start apart, and then one in which rank 1 goes wrong."""
    folder = Path(folder)
    with join_ranks() as ranks:
        torch.manual_seed(ranks.rank)
        net = torch.nn.ModuleList(torch.nn.Linear(3, 1) for _ in range(3))
        seen = {"batches": [], "done": [], "weights": [], "scored": 0}

        def loss(number):
            """Each rank reaches one part, and none the third."""
            seen["batches"].append(number)
            return (net[ranks.rank](torch.rand(4, 3)) - 1).square().mean()

        def score():
            seen["scored"] += 1
            return seen["scored"]

        def watch(state):
            time.sleep(0.02 * ranks.rank)
            seen["done"].append(state.done)
            seen["weights"].append([x.weight.tolist() for x in net])

        def go_wrong(state):
            if (ranks.rank, state.step) == (1, 3):
                if fault == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                raise ModelError("the disk is on fire")

        task = TrainTask(net, {net: 0.1}, int, loss, score)
        train(task, TrainPlan(folder / "timed", "toy", minutes=0.02), watch, ranks)
        (folder / f"{ranks.rank}.json").write_text(json.dumps(seen))
        try:
            train(task, TrainPlan(folder / "faulty", "toy", steps=1000), go_wrong, ranks)
        except ModelError as error:
            (folder / f"{ranks.rank}.txt").write_text(str(error))
            raise


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
