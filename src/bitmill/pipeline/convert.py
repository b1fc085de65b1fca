"""`pack` and `unpack`: from any container to the packed format or to bitcode."""

from contextlib import closing

from bitmill.container.bitcode.top_level import WRAPPER_MAGIC, first_block_offset, whole_blocks
from bitmill.container.detect import RECOGNISABLE_BYTES, chosen_input
from bitmill.container.packed import packing, unpacking
from bitmill.container.packed.framing import PACKED_MAGIC
from bitmill.container.rewrite.record_list import read_entries
from bitmill.container.rewrite.streamable import make_streamable
from bitmill.container.rewrite.strip import strip as strip_entries
from bitmill.container.rewrite.writer import write_entries
from bitmill.stream.opening import open_source
from bitmill.stream.source import Input, is_text

_CHUNK_BYTES = 1 << 20


def pack(
    source: "Input | None" = None, *, text: object = None, strip: bool = False, bitcode: bool = False
) -> bytes:
    """Return a module in the packed format, from which `unpack` restores it bit for bit.

    source: a path, `-`, an http(s) URL, bytes or a binary file object.
    text: textual IR, in place of a source.
    strip: first drop all that code generation does not use, such as debug information.
    bitcode: return standard bitcode instead, arranged so that it compiles as it streams.
    """
    data = unpack(source, text=text)
    if strip:
        data = write_entries(strip_entries(read_entries(data)))
    return make_streamable(data) if bitcode else packing.pack(data)


def unpack(source: "Input | None" = None, *, text: object = None) -> bytes:
    """Return the bitcode in a packed file, or that of textual IR. Bitcode is returned as it is."""
    data = read_whole(chosen_input(source, text))
    if is_text(data[:RECOGNISABLE_BYTES]):
        return _assemble(data)
    if data.startswith(PACKED_MAGIC):
        return unpacking.unpack(data)
    whole_blocks(data)
    return data


def _assemble(text: bytes) -> bytes:
    from bitmill.container.text.assemble import assemble
    from bitmill.reader.blocking import check_module

    check_module(text)
    return assemble(text)


def read_whole(source: Input) -> bytes:
    """Return all of a source, having refused at its first bytes what is plainly no module."""
    data = bytearray()
    with closing(open_source(source)) as opened:
        while chunk := opened.read(_CHUNK_BYTES):
            is_first_look = len(data) < RECOGNISABLE_BYTES <= len(data) + len(chunk)
            data += chunk
            if (
                is_first_look
                and not data.startswith((PACKED_MAGIC, WRAPPER_MAGIC))
                and not is_text(bytes(data[:RECOGNISABLE_BYTES]))
            ):
                first_block_offset(bytes(data))
    return bytes(data)
