"""`pack` and `unpack`: from any container to the packed format or to bitcode."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from bitmill.container.bitcode.modules import split_modules
from bitmill.container.bitcode.top_level import whole_blocks
from bitmill.container.magic import PACKED_MAGIC
from bitmill.container.packed import packing, unpacking
from bitmill.container.rewrite.record_list import read_entries
from bitmill.container.rewrite.reorder import reorder
from bitmill.container.rewrite.streamable import make_streamable
from bitmill.container.rewrite.strip import strip as strip_entries
from bitmill.errors import Error
from bitmill.pipeline.first_use import likely_order
from bitmill.pipeline.joining import linked_parts
from bitmill.pipeline.parts import Inputs, Part, bundle, is_bundle, is_collection, read_rest
from bitmill.stream.opening import chosen_input, chosen_sources, open_source
from bitmill.stream.source import Input, is_text

if TYPE_CHECKING:
    from bitmill.pipeline.driver import Sources


def pack(
    source: "Sources | None" = None,
    *,
    text: object = None,
    strip: bool = False,
    bitcode: bool = False,
    libraries: Sequence[str] = (),
) -> bytes:
    """Return a module in the packed format, from which `unpack` restores it bit for bit.

    source: a path, `-`, an http(s) URL, bytes or a binary file object; or a list of them, to be linked.
    text: textual IR, in place of a source.
    strip: first drop all that code generation does not use, such as debug information, and order
    the functions by likely first use.
    bitcode: return standard bitcode instead, arranged so that it compiles as it streams.
    libraries: the shared libraries that the program needs, to be recorded with it.
    """
    if isinstance(libraries, str) or any("\n" in name or "\0" in name for name in map(os.fspath, libraries)):
        raise TypeError("libraries must be a list of names")
    first, *others = chosen_sources(source, text)
    inputs = Inputs(unpacks=True)
    if others:
        inputs.read([first, *others])
    else:
        data = read_whole(first)
        is_several = is_collection(data) or (
            (strip or bitcode) and len(split_modules(data := _bitcode(data))) > 1
        )
        if not is_several and not libraries:
            handed = [data]  # so that stripping can free it
            del data
            return _packed(handed.pop(), strip, bitcode)
        inputs.add(first, data)
    parts = _converted(linked_parts(inputs), lambda data: _packed(data, strip, bitcode))
    names = [*map(os.fspath, libraries), *inputs.libraries]
    return (
        parts[0].data if len(parts) == 1 and not names and not parts[0].is_optional else bundle(parts, names)
    )


def unpack(source: "Input | None" = None, *, text: object = None) -> bytes:
    """Return the bitcode in a packed file, or that of textual IR. Bitcode is returned as it is.

    A file that was packed from several inputs, or with libraries, gives an archive.
    """
    data = read_whole(source := chosen_input(source, text))
    if not is_bundle(data):
        return _bitcode(data)
    inputs = Inputs().add(source, data)
    return bundle(_converted(inputs.parts, _bitcode), inputs.libraries)


def _converted(parts: list[Part], convert: Callable[[bytes], bytes]) -> list[Part]:
    for part in parts:
        try:
            part.data = part.data if part.is_native else convert(part.data)
        except Error as error:
            raise part.blamed(error) from None
    return parts


def _packed(data: bytes, strip: bool, bitcode: bool) -> bytes:
    data = _bitcode(data)
    if strip:
        data = strip_entries(read_entries(data)).finish()
        with suppress(Error):  # a module that the reader does not understand keeps its order
            if order := likely_order(data):
                data = reorder(read_entries(data), order).finish()
    return make_streamable(data) if bitcode else packing.pack(data)


def _bitcode(data: bytes) -> bytes:
    if is_text(data):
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
    with closing(open_source(source)) as opened:
        return read_rest(opened)
