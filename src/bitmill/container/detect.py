"""Choose the container from the input's first bytes."""

from typing import Final

from bitmill.container.bitcode.container import BitcodeContainer
from bitmill.container.bitcode.top_level import MAGIC, WRAPPER_MAGIC
from bitmill.container.records import Container
from bitmill.errors import InvalidInputError
from bitmill.stream.buffer import Buffer
from bitmill.stream.source import UTF8_MARK, Input, is_text

RECOGNISABLE_BYTES: Final = 64


def chosen_input(source: "Input | None", text: object) -> Input:
    """Return the input of a function that takes either a source or `text=`."""
    if (source is None) == (text is None):
        raise TypeError("give either a source or text=")
    if source is not None:
        return source
    data = bytes(text) if isinstance(text, (bytes, bytearray, memoryview)) else _encoded(str(text))
    return data if is_text(data[:RECOGNISABLE_BYTES]) else UTF8_MARK + data  # so that errors have a line


def _encoded(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError as error:
        raise InvalidInputError(f"the text has a lone surrogate, at character {error.start:,}") from None


def open_container(buffer: Buffer, debug: bool = False) -> Container | None:
    """Return the input's container, or nothing if it takes more bytes to tell."""
    start = buffer.slice(0, RECOGNISABLE_BYTES)
    if start.startswith((MAGIC, WRAPPER_MAGIC)):
        return BitcodeContainer(buffer)
    if is_text(start) and (buffer.closed or len(start) == RECOGNISABLE_BYTES):
        from bitmill.container.text.container import TextContainer

        return TextContainer(buffer)
    from bitmill.container.packed.container import PackedContainer
    from bitmill.container.packed.framing import PACKED_MAGIC

    if start.startswith(PACKED_MAGIC):
        return PackedContainer(buffer, debug)
    if len(start) < RECOGNISABLE_BYTES and not buffer.closed:
        return None
    from bitmill.container.diagnosis import diagnose

    raise diagnose(start)
