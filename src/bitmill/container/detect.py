"""Choose the container from the input's first bytes."""

from typing import Final

from bitmill.container.bitcode.container import BitcodeContainer
from bitmill.container.magic import MAGIC, PACKED_MAGIC, WRAPPER_MAGIC
from bitmill.container.records import Container
from bitmill.stream.buffer import Buffer
from bitmill.stream.source import is_text

RECOGNISABLE_BYTES: Final = 64


def open_container(buffer: Buffer, debug: bool = False) -> Container | None:
    """Return the input's container, or nothing if it takes more bytes to tell."""
    start = buffer.slice(0, RECOGNISABLE_BYTES)
    if start.startswith((MAGIC, WRAPPER_MAGIC)):
        return BitcodeContainer(buffer)
    if is_text(start) and (buffer.closed or len(start) == RECOGNISABLE_BYTES):
        from bitmill.container.text.container import TextContainer

        return TextContainer(buffer)
    if start.startswith(PACKED_MAGIC):
        from bitmill.container.packed.container import PackedContainer

        return PackedContainer(buffer, debug)
    if len(start) < RECOGNISABLE_BYTES and not buffer.closed:
        return None
    from bitmill.container.diagnosis import diagnose

    raise diagnose(start)
