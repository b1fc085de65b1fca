"""Link an image as an executable for this machine."""

import os
from collections.abc import Sequence

from bitmill.elf.image import Image
from bitmill.errors import UnsupportedError
from bitmill.link.linker import Linker, refuse_missing
from bitmill.runtime.linked import Linked, written
from bitmill.targets.choice import link_target_of


def link_program(image: Image, libraries: Sequence[str]) -> Linked:
    """Return an executable, all of whose symbols exist."""
    linker = Linker(image, link_target_of(image), list(libraries), is_executable=True, interposable=False)
    refuse_missing(linker.missing)
    return written(linker)


def require_host(image: Image) -> None:
    """Refuse code for another architecture."""
    host = os.uname().machine
    if image.machine.name != host:
        raise UnsupportedError(
            f"the module is for {image.machine.name}, and cannot run on this {host} machine"
        )
