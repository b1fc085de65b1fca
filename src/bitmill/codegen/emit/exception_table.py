"""Build a function's language-specific data area, in the form that GCC's and Rust's personalities read."""

from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.emit.compiled import (
    DISTANCE_TO_POINTER,
    EXCEPTION_TABLE,
    MARK_FIELDS,
    TYPES_END,
    Fragment,
    move_marks,
)
from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.types import ARRAY_KIND
from bitmill.support.leb128 import write_signed, write_unsigned
from bitmill.support.tables import NONE, table_of

_OMITTED: Final = 0xFF  # DW_EH_PE_omit
_ULEB128: Final = 0x01  # DW_EH_PE_uleb128
_INDIRECT_DISTANCE: Final = 0x9B  # DW_EH_PE_indirect | DW_EH_PE_pcrel | DW_EH_PE_sdata4
_TYPE_ENTRY_SIZE: Final = 4

CALL_SITE_FIELDS: Final = 4


@final
@mypyc_attr(acyclic=True)
class Handlers:
    """What a function's landing pads catch."""

    def __init__(self) -> None:
        self._type_ids: dict[int, int] = {}  # by symbol; NONE catches everything
        self._filters = BytesWriter()
        self._actions = BytesWriter()
        self._chains: dict[tuple[int, ...], int] = {}

    def type_id(self, type_info: Constant) -> i64:
        """Return the selector that a landing pad receives for a type."""
        if type_info.op == op.SYMBOL and type_info.imm == 0:
            symbol = type_info.aux
        elif type_info.op == op.INTEGER and type_info.imm == 0:
            symbol = NONE
        else:
            raise unsupported("an exception type that is not a plain symbol")
        return self._type_ids.setdefault(symbol, len(self._type_ids) + 1)

    def action(self, clauses: list[Constant], cleanup: bool) -> i64:
        """Return the call-site action for a landing pad."""
        if not clauses:
            return 0
        chain: list[int] = [self._selector(clause) for clause in clauses]
        if cleanup:
            chain.append(0)
        key = tuple(chain)
        if key not in self._chains:
            self._chains[key] = len(self._actions) + 1
            for position, selector in enumerate(chain):
                write_signed(self._actions, selector)
                write_signed(self._actions, 1 if position + 1 < len(chain) else 0)
        return self._chains[key]

    def _selector(self, clause: Constant) -> i64:
        if clause.type.kind != ARRAY_KIND:
            return self.type_id(clause)
        selector = -1 - len(self._filters)
        if len(clause.parts) == 0 and clause.type.count > 0:
            write_unsigned(self._filters, self.type_id(Constant(op.INTEGER, clause.type.element, 0)))
        for part in clause.parts:
            write_unsigned(self._filters, self.type_id(part))
        write_unsigned(self._filters, 0)
        return selector

    def fragment(self) -> Fragment:
        """Return the table from its actions on. `add_call_sites` completes it."""
        data = self._actions.getvalue() + bytes(_TYPE_ENTRY_SIZE * len(self._type_ids))
        marks: list[i64] = []
        for symbol, type_id in self._type_ids.items():
            if symbol != NONE:
                marks += [len(data) - _TYPE_ENTRY_SIZE * type_id, DISTANCE_TO_POINTER, symbol, 0]
        if len(self._type_ids) > 0 or len(self._filters) > 0:
            marks += [len(data), TYPES_END, NONE, 0]
        return Fragment(EXCEPTION_TABLE, data + self._filters.getvalue(), 1, table_of(marks))


def add_call_sites(table: Fragment, call_sites: vec[i64], code_size: i64) -> None:
    """Complete a table, given the start, end, landing pad and action of each invoke in code order."""
    has_types = len(table.marks) > 0  # and then the last mark is TYPES_END
    head = _encode_head(
        call_sites, code_size, table.marks[len(table.marks) - MARK_FIELDS] if has_types else i64(NONE)
    )
    table.data = head + table.data
    move_marks(table.marks, 0, len(table.marks), len(head))


def _encode_head(call_sites: vec[i64], code_size: i64, types_end: i64) -> bytes:
    """Return all that precedes the actions. `types_end` counts from those, and is NONE without any types."""
    sites = _encode_call_sites(call_sites, code_size)
    body = BytesWriter()
    body.append(_ULEB128)
    write_unsigned(body, len(sites))
    body.write(sites)
    out = BytesWriter()
    out.append(_OMITTED)  # landing pads count from the function's start
    if types_end == NONE:
        out.append(_OMITTED)
    else:
        out.append(_INDIRECT_DISTANCE)
        write_unsigned(out, len(body) + types_end)
    out.write(body.getvalue())
    return out.getvalue()


def _encode_call_sites(call_sites: vec[i64], code_size: i64) -> bytes:
    """Cover all the code: a personality ends the program at a call that the table does not list."""
    out = BytesWriter()
    covered: i64 = 0
    for first in range(0, len(call_sites), CALL_SITE_FIELDS):
        start, end = call_sites[first], call_sites[first + 1]
        _write_range(out, covered, start, 0, 0)
        _write_range(out, start, end, call_sites[first + 2], call_sites[first + 3])
        covered = end
    _write_range(out, covered, code_size, 0, 0)
    return out.getvalue()


def _write_range(out: BytesWriter, start: i64, end: i64, landing_pad: i64, action: i64) -> None:
    if end > start:
        write_unsigned(out, start)
        write_unsigned(out, end - start)
        write_unsigned(out, landing_pad)
        write_unsigned(out, action)
