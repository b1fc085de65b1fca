"""How the System V psABI passes a C struct: each of up to two words goes in a register of its class."""

from typing import Final, final

from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.targets.descriptor import RecordConvention

_WORD: Final = 8
_INTEGER_REGISTERS: Final = 6
_FLOAT_REGISTERS: Final = 8


@final
class X86Records(RecordConvention):
    """A struct for which too few registers are left goes on the stack, whole."""

    def __init__(self) -> None:
        super().__init__(types.X86_FP80, copies_to_stack=True)

    def parameter(self, record: Type, before: list[Type]) -> list[Type] | None:
        words = _words(record)
        if words is None:
            return None
        used = [type for type in before + words if type is not types.X86_FP80]
        floats = len([type for type in used if type.scalar.kind == types.FLOAT_KIND])
        if types.DOUBLE in words and floats > _FLOAT_REGISTERS:
            return None
        return None if types.I64 in words and len(used) - floats > _INTEGER_REGISTERS else words

    def result(self, record: Type) -> Type | None:
        if record.members == [types.X86_FP80] and record.size == types.X86_FP80.size:
            return types.X86_FP80
        words = _words(record)
        if words is None:
            return None
        return (
            self.record(_WORD * len(words), _WORD, words, [0, _WORD][: len(words)]) if words else types.VOID
        )


def _words(record: Type) -> list[Type] | None:
    if record.size > 2 * _WORD:
        return None
    words: dict[int, Type] = {}
    for index, member in enumerate(record.members):
        offset = int(record.offsets[index])
        if member is types.X86_FP80 or offset % member.align:
            return None
        is_float = member.kind == types.FLOAT_KIND and words.get(offset // _WORD) is not types.I64
        words[offset // _WORD] = types.DOUBLE if is_float else types.I64
    return [words[index] for index in sorted(words)]
