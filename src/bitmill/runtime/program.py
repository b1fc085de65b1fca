"""Link an image as an executable for this machine."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from bitmill.elf.image import Image
from bitmill.errors import UnsupportedError
from bitmill.link.linker import Linker, refuse_missing
from bitmill.runtime.linked import Linked, written
from bitmill.targets.choice import link_target_of

if TYPE_CHECKING:
    from bitmill.link.room import Room


def link_program(image: Image, libraries: Sequence[str]) -> Linked:
    """Return an executable, all of whose symbols exist."""
    return written(program_linker(image, libraries))


def program_linker(image: Image, libraries: Sequence[str], room: "Room | None" = None) -> Linker:
    """Start to link such an executable."""
    target = link_target_of(image)
    linker = Linker(image, target, list(libraries), is_executable=True, interposable=False, room=room)
    refuse_missing(linker.missing)
    return linker


def require_host(image: Image) -> None:
    """Refuse code for another architecture."""
    host = os.uname().machine
    if image.machine.name != host:
        raise UnsupportedError(
            f"the module is for {image.machine.name}, and cannot run on this {host} machine"
        )
