"""A folder for the files of one link. It is locked while the link lasts, so a later one can tell that a kill left it."""

import os
from fcntl import LOCK_EX, LOCK_NB, LOCK_SH, flock
from time import time
from typing import Final, final

_GRACE_SECONDS: Final = 60  # in which a new folder may not be locked yet
_PRIVATE: Final = 0o700


@final
class Scratch:
    """A context whose folder is within a given one if it can be, and otherwise with the system's temporary files."""

    def __init__(self, parent: str) -> None:
        try:
            os.makedirs(parent, _PRIVATE, exist_ok=True)
            _remove_abandoned(parent)
            folder = _new_folder(parent)
        except OSError:
            folder = _new_folder(os.path.abspath(os.environ.get("TMPDIR") or "/tmp"))
        self._folder: Final = folder
        self._namesakes: Final[dict[str, int]] = {}
        self._depth = 0  # the most files that have had one name
        flock(os.open(folder, os.O_RDONLY), LOCK_SH)

    def new_path(self, name: str) -> str:
        """Return a path for a file of some name. Namesakes go in different folders."""
        number = self._namesakes[name] = self._namesakes.get(name, 0) + 1
        if number > self._depth:
            os.mkdir(f"{self._folder}/{number}")
            self._depth = number
        return f"{self._folder}/{number}/{name}"

    def __enter__(self) -> "Scratch":
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _remove(self._folder)


def _new_folder(parent: str) -> str:
    folder = os.path.join(parent, f"bitmill-{os.urandom(6).hex()}")
    os.mkdir(folder, _PRIVATE)
    return folder


def _remove_abandoned(parent: str) -> None:
    for name in os.listdir(parent):
        folder = f"{parent}/{name}"
        try:
            if os.stat(folder).st_mtime < time() - _GRACE_SECONDS:
                descriptor = os.open(folder, os.O_RDONLY)
                try:
                    flock(descriptor, LOCK_EX | LOCK_NB)
                    _remove(folder)
                finally:
                    os.close(descriptor)
        except OSError:
            continue  # it is in use, or another link is removing it


def _remove(folder: str) -> None:
    """Importing `shutil` would take longer than all the rest of a small link."""
    for number in os.listdir(folder):
        for name in os.listdir(f"{folder}/{number}"):
            os.unlink(f"{folder}/{number}/{name}")
        os.rmdir(f"{folder}/{number}")
    os.rmdir(folder)
