"""Files that have no name, and so can be left behind by nothing."""

import os
from typing import Final

_MFD_CLOEXEC: Final = 1


def create_memory_file(label: str) -> int:
    """Return the descriptor of an empty file in memory, or raise OSError."""
    # A Python that was built against an old C library lacks it, as conda-forge's does.
    if hasattr(os, "memfd_create"):
        return os.memfd_create(label, _MFD_CLOEXEC)
    import ctypes

    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(label.encode(), _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
