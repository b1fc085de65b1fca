"""Start processes that the program can neither see nor disturb.

They are not its children, so `wait` and `SIGCHLD` never meet them. They hold none of its files, so closing one is seen
at the other end. They are outside its process group, so they outlast an interrupt that it handles.
"""

import ctypes
import os
from collections.abc import Callable
from typing import Final

from bitmill.pipeline.worker import STANDARD_STREAMS, drop_inheritance
from bitmill.signals import signal

_PR_GET_CHILD_SUBREAPER: Final = 37


def adopts_orphans() -> bool:
    """Whether a process that has lost its parent would become this one's child."""
    is_reaper = ctypes.c_int()
    ctypes.CDLL(None).prctl(_PR_GET_CHILD_SUBREAPER, ctypes.byref(is_reaper))
    return os.getpid() == 1 or is_reaper.value != 0


def start_apart(task: Callable[[], None], kept: list[int]) -> None:
    """Run a task in a fork that has only the `kept` descriptors. The caller learns through those whether it runs."""
    try:
        middle = os.fork()
    except OSError:
        return
    if middle == 0:
        try:
            if os.fork() == 0:
                _step_aside(kept)
                task()
        finally:
            os._exit(0)
    try:
        os.waitpid(middle, 0)
    except ChildProcessError:
        return  # the host program reaps its own children


def _step_aside(kept: list[int]) -> None:
    os.setpgid(0, 0)
    drop_inheritance(kept)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in STANDARD_STREAMS:
        if stream not in kept:
            os.dup2(nothing, stream)
