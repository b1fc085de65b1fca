"""How the AArch64 procedure call standard passes a C struct."""

from typing import Final, final

from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.targets.descriptor import RecordConvention

_WORD: Final = 8
_MOST_FLOATS: Final = 4


@final
class AArch64Records(RecordConvention):
    """Up to four floats of one type go in float registers, and up to two words of anything else in integer ones."""

    def __init__(self) -> None:
        super().__init__(types.FP128, copies_to_stack=False)

    def parameter(self, record: Type, before: list[Type]) -> list[Type] | None:
        carrier = self.result(record)
        if carrier is None:
            return None
        return [] if carrier is types.VOID else [carrier]

    def result(self, record: Type) -> Type | None:
        if len(set(record.members)) == 1 and record.members[0].kind == types.FLOAT_KIND:
            member = record.members[0]
            if record.size == member.size * len(set(record.offsets)) <= member.size * _MOST_FLOATS:
                return _array(member, record.size // member.size)
        if record.size > 2 * _WORD:
            return None
        if record.align > _WORD:
            return Type(types.INTEGER_KIND, 16 * _WORD, 2 * _WORD, 2 * _WORD)
        return _array(types.I64, (record.size + _WORD - 1) // _WORD) if record.size else types.VOID


def _array(element: Type, count: int) -> Type:
    array = Type(types.ARRAY_KIND, 0, element.size * count, element.align)
    array.members, array.count = [element], count
    return array
