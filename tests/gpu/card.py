"""A card's process in which the CPU stands in for CUDA. All else is as it is with a card."""

import os

from urolens import gpus
from urolens.pipeline import device
from urolens.pipeline.gpu import sessions

own, open_session = gpus._own, sessions.open_session


def own_stand_in(folder, ordinal, address, secret):
    """The second card never works. The first fails while the folder holds a file `full`."""

    def open_unless_full(graph, ordinal):
        if (folder / "full").exists():
            raise RuntimeError("CUDA failure 2: out of memory.")
        return open_session(graph, ordinal)

    sessions.open_session, sessions.PROVIDER = open_unless_full, "CPUExecutionProvider"
    device.cuda_problem = lambda ordinal: "It is too old." if ordinal else ""
    problem = own(ordinal, address, secret)
    if not problem:
        (folder / "next").write_text(str(os.getpid()))
        (folder / "next").replace(folder / "pid")
    return problem
