"""Turn bitcode into a packed file.

Entries go to one of two streams. The core is what compiling needs: a header, and the bodies in chunks. The extras
are the rest, and say how to interleave the two. Their model may look at the core, but never the other way round.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.bitcode import MAGIC
from bitmill.container.essentials import HINT, NEEDED, Essentials
from bitmill.container.numbering import Numbering
from bitmill.container.packed import framing
from bitmill.container.packed.framing import BlockWriter, write_section
from bitmill.container.packed.model import BODY, NEEDED_STRING, PASS, Model
from bitmill.container.packed.predictor import (
    SMALLEST_TABLE_BITS,
    Tables,
    bit_length,
    new_tables,
)
from bitmill.container.packed.primitives import Output
from bitmill.container.packed.scene import Scene
from bitmill.container.packed.unpacking import unpack
from bitmill.container.records import END_BLOCK, OMITTED_METADATA, SUB_BLOCK
from bitmill.container.tape import Tape, read_tape
from bitmill.container.writer import write_tape
from bitmill.errors import VerificationError

_TABLE_BITS: Final = 17  # small enough to stay in the cache, and to copy for each chunk
# Chunks shrink towards the end, so that little work is left when the last byte lands. In core entries:
_FIRST_CHUNK: Final = 24_000
_LARGEST_CHUNK: Final = 40_000
_SMALLEST_CHUNK: Final = 4_000


def pack(data: bytes) -> bytes:
    """Return the packed form of a bitcode file, having checked that it unpacks."""
    tape = read_tape(data)
    packed = _Packer(tape).run(b"")
    unpacked = unpack(packed)
    if unpacked == data:
        return packed
    if unpacked != write_tape(tape):
        raise VerificationError("the packed file does not unpack to its input")
    return _Packer(tape).run(data)  # the input has bits that no entry holds


def _encoder(tables: Tables, scene: Scene) -> Model:
    return Model(tables, None, Output(), scene)


def _section(model: Model, parameter: i64) -> bytes:
    assert isinstance(model.channel, Output)
    return write_section(parameter, model.symbols, model.channel.data.getvalue(), model.coder.finish())


@final
class _Packer:
    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._essentials = Essentials(tape)
        self._scene = Scene(Numbering())
        self._bits = max(SMALLEST_TABLE_BITS, min(bit_length(tape.starts[len(tape.codes)]), _TABLE_BITS))
        self._extras = _encoder(new_tables(self._bits), self._scene)
        self._extras.is_core = False
        self._blocks = BlockWriter()
        self._omitted: i64 = 0  # pieces that the core has yet to be told of

    def run(self, original: bytes) -> bytes:
        tape = self._tape
        self._extras.channel.string(tape.prefix)
        self._extras.channel.string(tape.suffix)
        header = _encoder(new_tables(self._bits), self._scene)
        bodies = self._code_header(header)
        self._blocks.add(framing.HEADER, _section(header, self._bits))
        self._code_chunks(header, bodies)
        if original:
            self._blocks.add(framing.ORIGINAL, write_section(0, 0, original, b""))
        else:
            self._blocks.add(framing.EXTRAS, _section(self._extras, self._bits))
        return self._blocks.finish()

    def _code_header(self, header: Model) -> list[int]:
        """Code all but the first module's bodies, and return the entries that start those."""
        tape, extras = self._tape, self._extras
        bodies: list[int] = []
        modules: i64 = 0
        entry: i64 = 0
        while entry < len(tape.codes):
            modules += int(tape.opens(entry) == codes.MODULE_BLOCK)
            in_module = modules == 1 and extras.current == codes.MODULE_BLOCK and len(extras.blocks) == 1
            if in_module and tape.opens(entry) == codes.FUNCTION_BLOCK:
                bodies.append(entry)
                extras.count, extras.has_blob = 0, False
                extras.code(BODY)
                entry = tape.after(entry)
            else:
                self._code(header, entry)
                entry += 1
        extras.count, extras.has_blob = 0, False
        extras.code(BODY)  # outside any block, it ends the header
        if MAGIC in tape.suffix:  # files were joined: the core must not pass for the whole of the input
            header.operands[0], header.count, header.has_blob = codes.MODULE_BLOCK, 1, False
            header.code(SUB_BLOCK)
        return bodies

    def _code_chunks(self, header: Model, bodies: list[int]) -> None:
        tape = self._tape
        sizes = [self._core_entries(start) for start in bodies]
        left = sum(sizes)
        tables = header.coder.tables
        self._extras.begin_chunk(0, self._extras.module_metadata)
        index = 0
        while index < len(bodies):
            first = index
            room = _FIRST_CHUNK if first == 0 else _LARGEST_CHUNK
            goal = left - max(_SMALLEST_CHUNK, min(room, left // 3))
            chunk = _encoder(tables.copy(), self._scene)
            chunk.begin_chunk(first, header.module_metadata)
            while index < len(bodies) and (index == first or left - sizes[index] // 2 > goal):
                for entry in range(bodies[index], tape.after(bodies[index])):
                    self._code(chunk, entry)
                left -= sizes[index]
                index += 1
            self._blocks.add(framing.CHUNK, _section(chunk, index - first))
            if first == 0:
                tables = chunk.coder.tables

    def _core_entries(self, start: i64) -> int:
        count: i64 = 0
        for entry in range(start, self._tape.after(start)):
            count += int(self._essentials.fates[entry] == NEEDED)
        return count

    def _code(self, core: Model, entry: i64) -> None:
        tape, extras = self._tape, self._extras
        fate = self._essentials.fates[entry]
        is_core = fate == NEEDED or fate == HINT
        if extras.current == codes.METADATA_BLOCK:
            self._number_metadata(core, entry, is_core)
        model = core if is_core else extras
        if is_core:
            extras.code(PASS)
        code = tape.load(entry, model)
        model.has_blob = tape.has_blob(entry)
        model.code(code)
        if is_core:
            extras.follow_core(code, core)
        if code >= 0:
            extras.abbreviation(tape.abbreviation(entry), code, model.count)
        if code == SUB_BLOCK or code == END_BLOCK:
            self._omitted = 0

    def _number_metadata(self, core: Model, entry: i64, is_core: bool) -> None:
        """Keep the core's numbering right, though it has only some of a block's metadata."""
        essentials = self._essentials
        if core.current != codes.METADATA_BLOCK:
            return
        for piece in range(essentials.first_pieces[entry], essentials.first_pieces[entry + 1]):
            if is_core:
                self._flush(core)
            elif piece in essentials.strings:
                self._flush(core)
                core.set_text(0, essentials.strings[piece])
                core.code(NEEDED_STRING)
            else:
                self._omitted += 1
        if self._tape.codes[entry] == END_BLOCK and len(core.blocks) == 2:
            self._flush(core)

    def _flush(self, core: Model) -> None:
        core.has_blob = False
        if self._omitted > 0:
            core.operands[0], core.count = self._omitted, 1
            core.code(OMITTED_METADATA)
            self._omitted = 0
