"""What crosses the pipes between a compilation and its workers: batches of bodies, and their code."""

from typing import final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.codegen.compiled import CompiledFunction, Fragment, Sketch
from bitmill.container.records import Body
from bitmill.stream.buffer import PADDING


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
        numbers = vec[i64](capacity=count)
        for _ in range(count):
            numbers = append(numbers, self.number())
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


def _put_texts(out: BytesWriter, texts: list[bytes]) -> None:
    write_i64_le(out, len(texts))
    for text in texts:
        _put_text(out, text)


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
    for fragment in [function.code, function.constants, function.exception_table]:
        _put_text(out, fragment.data)
        write_i64_le(out, fragment.alignment)
        _put_numbers(out, fragment.relocations)
    _put_text(out, function.unwind)
    _put_text(out, function.prefix)
    _put_texts(out, function.runtime_names)
    _put_texts(out, function.warnings)
    write_i64_le(out, len(function.labels))
    for block, offset in function.labels.items():
        write_i64_le(out, block)
        write_i64_le(out, offset)
    sketch = function.sketch
    _put_text(out, b"" if sketch is None else sketch.text)
    if sketch is not None:
        for numbers in [sketch.runs, sketch.branches, sketch.table_targets]:
            _put_numbers(out, numbers)


def decode_functions(message: bytes) -> list[CompiledFunction]:
    """Return the functions that `encode_function` appended."""
    fields = _Fields(message)
    functions: list[CompiledFunction] = []
    while fields.remain():
        function = CompiledFunction(fields.number())
        _decode_fragment(fields, function.code)
        _decode_fragment(fields, function.constants)
        _decode_fragment(fields, function.exception_table)
        function.unwind = fields.text()
        function.prefix = fields.text()
        for _ in range(fields.number()):
            function.runtime_names.append(fields.text())
        for _ in range(fields.number()):
            function.warnings.append(fields.text())
        for _ in range(fields.number()):
            block = fields.number()
            function.labels[block] = fields.number()
        if text := fields.text():
            sketch = function.sketch = Sketch()
            sketch.text = text
            sketch.runs = fields.numbers()
            sketch.branches = fields.numbers()
            sketch.table_targets = fields.numbers()
        functions.append(function)
    return functions


def _decode_fragment(fields: _Fields, fragment: Fragment) -> None:
    fragment.data = fields.text()
    fragment.alignment = fields.number()
    fragment.relocations = fields.numbers()
