"""What crosses the pipes between a compilation and its workers: batches of bodies, and their code."""

from typing import final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.emit.compiled import CompiledFunction, Fragment
from bitmill.container.records import Body
from bitmill.stream.buffer import PADDING
from bitmill.support.tables import NO_IDS, filled


@final
class _Fields:
    """A cursor in a message, whose fields are 64-bit numbers and counted bytes."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position: i64 = 0

    def remain(self) -> bool:
        return self._position < len(self._data)

    def number(self) -> i64:
        self._position += 8
        return read_i64_le(self._data, self._position - 8)

    def numbers(self) -> vec[i64]:
        count = self.number()
        numbers = filled(0, count) if count else NO_IDS
        for index in range(count):
            numbers[index] = self.number()
        return numbers

    def text(self) -> bytes:
        size = self.number()
        self._position += size
        return self._data[self._position - size : self._position]


def _put_numbers(out: BytesWriter, numbers: vec[i64]) -> None:
    write_i64_le(out, len(numbers))
    for number in numbers:
        write_i64_le(out, number)


def _put_text(out: BytesWriter, text: bytes) -> None:
    write_i64_le(out, len(text))
    out.write(text)


def encode_bodies(bodies: list[Body]) -> bytes:
    """Return the message for a batch. The bodies of a packed chunk share their bytes, which are sent once."""
    out = BytesWriter()
    for body in bodies:
        for number in (body.symbol, body.end - body.start, body.width, body.position):
            write_i64_le(out, number)
        is_sent = body.position > 0 and body is not bodies[0]
        _put_text(out, b"" if is_sent else body.data[body.start : body.end + len(PADDING)])
    return out.getvalue()


def decode_bodies(message: bytes) -> list[Body]:
    """The inverse of `encode_bodies`."""
    fields = _Fields(message)
    bodies: list[Body] = []
    data = b""
    while fields.remain():
        symbol, length, width, position = fields.number(), fields.number(), fields.number(), fields.number()
        data = fields.text() or data
        bodies.append(Body(data, 0, length, width, position))
        bodies[-1].symbol = symbol
    return bodies


def encode_function(out: BytesWriter, function: CompiledFunction) -> None:
    """Append a function to a message."""
    write_i64_le(out, function.symbol)
    write_i64_le(out, len(function.fragments))
    for fragment in function.fragments:
        write_i64_le(out, fragment.kind)
        _put_text(out, fragment.data)
        write_i64_le(out, fragment.alignment)
        _put_numbers(out, fragment.marks)


def decode_functions(message: bytes) -> list[CompiledFunction]:
    """Return the functions that `encode_function` appended."""
    fields = _Fields(message)
    functions: list[CompiledFunction] = []
    while fields.remain():
        function = CompiledFunction(fields.number(), [])
        for _ in range(fields.number()):
            function.fragments.append(
                Fragment(fields.number(), fields.text(), fields.number(), fields.numbers())
            )
        functions.append(function)
    return functions
