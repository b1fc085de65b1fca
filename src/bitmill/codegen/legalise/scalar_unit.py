"""A vector unit for a target whose selector has only lane moves."""

from mypy_extensions import i64

from bitmill.codegen.legalise import bitcasts, lanes, shapes
from bitmill.codegen.legalise.editor import Editor
from bitmill.codegen.legalise.rules import VectorUnit
from bitmill.ir.types import I1, I32, Type
from bitmill.ir.values import Value
from bitmill.tables import NONE


class ScalarUnit(VectorUnit):
    """Does everything lane by lane."""

    def operation(self, edit: Editor, value: Value) -> i64:
        return NONE

    def compare(self, edit: Editor, predicate: i64, a: i64, b: i64) -> i64:
        type = shapes.as_integers(edit.type(a))
        pairs = zip(lanes.split(edit, a), lanes.split(edit, b), strict=True)
        return lanes.join(edit, type, [edit.compare(predicate, left, right) for left, right in pairs])

    def select(self, edit: Editor, mask: i64, a: i64, b: i64) -> i64:
        rows = zip(lanes.split(edit, mask), lanes.split(edit, a), lanes.split(edit, b), strict=True)
        return lanes.join(edit, edit.type(a), [edit.select(edit.resize(m, I1), x, y) for m, x, y in rows])

    def extend(self, edit: Editor, register: i64, upper: bool, signed: bool, is_mask: bool) -> i64:
        type = shapes.register_type(shapes.integer_type(2 * edit.type(register).element.bits))
        half = [lanes.get(edit, register, n + type.count if upper else n) for n in range(type.count)]
        return lanes.join(edit, type, [edit.resize(lane, type.element, signed) for lane in half])

    def truncate(self, edit: Editor, registers: list[i64], type: Type, is_mask: bool) -> list[i64]:
        cut = [edit.resize(lane, type.element) for one in registers for lane in lanes.split(edit, one)]
        return edit.parts(lanes.join(edit, shapes.vector_type(type.element, len(cut)), cut))

    def saturate(self, edit: Editor, registers: list[i64], type: Type, signed: bool) -> list[i64]:
        return []

    def convert(self, edit: Editor, value: Value) -> i64:
        return NONE

    def shuffle(self, edit: Editor, a: i64, b: i64, picks: list[i64]) -> i64:
        return NONE

    def mask_bits(self, edit: Editor, mask: i64) -> i64:
        return bitcasts.concatenate(edit, [edit.resize(lane, I1) for lane in lanes.split(edit, mask)], I32)
