"""Expand a call in the way that its row of `intrinsic_table` names."""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError, printable, unsupported
from bitmill.ir import attributes, properties, types
from bitmill.ir import opcodes as op
from bitmill.ir.module import Global
from bitmill.ir.values import WINDOWS_CONVENTION, Value
from bitmill.legalise import shapes
from bitmill.legalise.control import Conditional
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import constrained, floats
from bitmill.legalise.integer import idioms
from bitmill.legalise.intrinsics import intrinsic_table as table
from bitmill.legalise.intrinsics.intrinsic_table import Row
from bitmill.legalise.memory import accesses, bulk_memory
from bitmill.legalise.vector import lanes, reductions, shuffle_masks, shuffles
from bitmill.support.tables import NONE

_SINE: Final = properties.library_opcode(b"sin")
_COSINE: Final = properties.library_opcode(b"cos")


def expand(edit: Editor, call: Value, callee: Global, row: Row) -> i64:
    """Return what stands for the call, or NONE if it is to stay a call."""
    way = row.way
    if way == table.COMPARE_MEMORY or way == table.CHECKED_SQRT:
        return _library_function(edit, call, callee, row)
    if call.op == op.INVOKE:
        raise unsupported(f"an invoke of intrinsic {printable(callee.name)}")
    if not _matches(edit, call, callee):
        raise InvalidInputError(f"a call of {printable(callee.name)} does not match its declaration")
    if way == table.UNKNOWN:
        result = _by_name(edit, call, callee, row.name)
    elif call.type is types.VOID:
        result = call.id if _effect(edit, call, row) else i64(NONE)
    else:
        result = _across_lanes(edit, call, row) if way >= table.REDUCE else _result(edit, call, row)
    if result == NONE:
        raise unsupported(f"intrinsic {printable(callee.name)}")
    return result


def _by_name(edit: Editor, call: Value, callee: Global, name: bytes) -> i64:
    try:
        if name.startswith(b"constrained."):
            return constrained.expand(edit, name.partition(b".")[2], call)
        return edit.rules.intrinsic(edit, name, call)
    except LookupError:  # these take the arguments on trust
        raise InvalidInputError(
            f"intrinsic {printable(callee.name)} is declared with the wrong type"
        ) from None


def _matches(edit: Editor, call: Value, callee: Global) -> bool:
    if call.subject is callee.type:
        return True
    declared = callee.type.members
    if call.type is not declared[0] or len(call.args) < len(declared) - 1:
        return False
    for position in range(len(declared) - 1):
        wanted = declared[position + 1]
        if wanted.kind != types.OPAQUE_KIND and edit.type(call.args[position]).bits != wanted.bits:
            return False
    return True


def _library_function(edit: Editor, call: Value, callee: Global, row: Row) -> i64:
    caller = edit.function.attributes.function
    flags = call.attributes.function.flags | callee.attributes.function.flags
    forbidden = b"no-builtins" in caller.strings or b"no-builtin-" + callee.name in caller.strings
    if forbidden or flags & attributes.NO_BUILTIN or call.op == op.INVOKE or call.flags & op.MUST_TAIL:
        return NONE
    if not _matches(edit, call, callee):
        return NONE
    if row.way == table.COMPARE_MEMORY:
        return bulk_memory.compare(edit, call, row.detail != 0) if call.type is types.I32 else i64(NONE)
    if call.type is not (types.DOUBLE if callee.name == b"sqrt" else types.FLOAT):
        return NONE
    # Only a negative number needs the library, which sets `errno`.
    root = edit.unary(op.SQRT, call.args[0])
    negative = Conditional(edit, edit.test(op.FLOAT_LESS, call.args[0], 0), True)
    call.flags &= ~op.TAIL
    return negative.merge(edit.keep_call(call), root)


def _effect(edit: Editor, call: Value, row: Row) -> bool:
    """Expand an intrinsic that has no result, and tell whether that could be done."""
    way = row.way
    arguments = call.args
    if way == table.LIFETIME:
        accesses.mark_lifetime(edit, row.detail, arguments)
    elif call.flags & (op.IN_FS | op.IN_GS):
        from bitmill.legalise.memory import segments

        segments.copy_or_fill(edit, call, way == table.FILL)
    elif way == table.COPY:
        bulk_memory.copy(edit, call, row.detail == table.MAY_OVERLAP, row.detail != table.IN_LINE)
    elif way == table.FILL:
        bulk_memory.fill(edit, call, row.detail != table.IN_LINE)
    elif way == table.SELECTOR_OPERATION:
        if row.detail == op.VA_START and edit.function.symbol.convention == WINDOWS_CONVENTION:
            edit.rules.start_windows_list(edit, arguments[0])
        else:
            _result(edit, call, row)
    elif way == table.VA_COPY:
        bulk_memory.copy_bytes(edit, arguments[0], arguments[1], edit.rules.va_list_bytes, 0, True)
    elif way == table.TRAP:
        _trap(edit, call, row)
    elif way == table.PREFETCH:
        _prefetch(edit, call)
    elif way == table.CLEAR_CACHE:
        edit.call(b"__clear_cache", types.VOID, [arguments[0], arguments[1]])
    elif way == table.TRAMPOLINE:
        edit.rules.write_trampoline(edit, arguments[0], arguments[1], arguments[2])
    elif way == table.MASKED_STORE:
        reductions.masked_store(
            edit, arguments[0], arguments[1], arguments[len(arguments) - 1], row.detail != 0
        )
    else:
        return way == table.IGNORED
    return True


def _trap(edit: Editor, call: Value, row: Row) -> None:
    """`-ftrap-function` names a handler, which gets the argument of `llvm.ubsantrap`."""
    if handler := call.attributes.function.strings.get(b"trap-func-name"):
        edit.call(handler, types.VOID, [edit.resize(argument, types.I32) for argument in call.args])
    else:
        trap = edit.new(op.TRAP, types.VOID)
        trap.imm = row.detail
        edit.keep(trap)


def _prefetch(edit: Editor, call: Value) -> None:
    """The arguments are the address, whether to write, the locality, and whether it is data and not code."""
    if not edit.is_integer(call.args[3], 0):
        prefetch = edit.new(op.PREFETCH, types.VOID, call.args[0])
        prefetch.aux = edit.value(call.args[1]).imm & 1
        prefetch.imm = edit.value(call.args[2]).imm & 3
        edit.keep(prefetch)


def _operation(edit: Editor, call: Value, code: i64, operands: i64) -> Value:
    value = edit.new(code, call.type, call.args[0] if operands else i64(NONE))
    value.b = call.args[1] if operands > 1 else i64(NONE)
    value.c = call.args[2] if operands > 2 else i64(NONE)
    value.flags = call.flags & op.NO_NANS
    return value


def _result(edit: Editor, call: Value, row: Row) -> i64:
    way = row.way
    type = call.type
    if way == table.LANE_WISE:
        return edit.make(_operation(edit, call, row.detail, len(row.arguments)))
    if way == table.SELECTOR_OPERATION:
        return edit.keep(_operation(edit, call, row.detail, len(row.arguments)))
    if way == table.CONSTANT:
        return edit.constant(type, row.detail)
    if not row.arguments:
        return NONE
    first = call.args[0]
    if way == table.FIRST_ARGUMENT:
        return first
    if way == table.FRAME_WALK:
        return _frame_walk(edit, row.detail, edit.value(first).imm)
    if way == table.CALL_FRAME:
        frame = edit.keep(edit.new(op.CALL_FRAME_ADDRESS, types.PTR))
        return edit.binary(op.ADD, frame, edit.resize(first, types.I64, True))
    if way == table.FLOAT_PAIR:
        return _float_pair(edit, call, row.detail)
    if way == table.HALF_BITS:
        if row.detail == op.FPTRUNC:
            return edit.bits_of(edit.cast(op.FPTRUNC, first, types.HALF))
        return edit.cast(op.FPEXT, edit.cast(op.BITCAST, first, types.HALF), type)
    return _of_two(edit, call, row, first, call.args[1])


def _of_two(edit: Editor, call: Value, row: Row, first: i64, second: i64) -> i64:
    way = row.way
    type = call.type
    if way == table.WITH_FLAG:
        value = _operation(edit, call, row.detail, 1)
        value.imm = edit.value(second).imm
        return edit.make(value)
    if way == table.SIGNED_OVERFLOW or way == table.UNSIGNED_OVERFLOW:
        result = edit.binary(row.detail, first, second)
        return edit.bundle(
            type, [result, edit.overflows(row.detail, way == table.SIGNED_OVERFLOW, first, second)]
        )
    if way == table.OBJECT_SIZE:
        return edit.constant(type, -1 if edit.is_integer(second, 0) else 0)
    if way == table.LOAD_RELATIVE:
        entry = edit.new(op.ADDRESS, types.PTR, first, edit.resize(second, types.I64, True))
        entry.aux = 1
        return edit.binary(
            op.ADD, first, edit.resize(edit.load(types.I32, edit.make(entry)), types.I64, True)
        )
    if way == table.POINTER_MASK:
        address = edit.bits_of(first)
        return edit.cast(
            op.BITCAST, edit.binary(op.AND, address, edit.resize(second, edit.type(address))), type
        )
    if way == table.SATURATING_PRODUCT and edit.is_integer(call.args[2], 0):
        return idioms.saturating_product(edit, first, second, row.detail != 0)
    return NONE


def _frame_walk(edit: Editor, code: i64, depth: i64) -> i64:
    """Follow the chain of frame records: on both targets, the caller's record and then the return address."""
    if depth == 0:
        return edit.keep(edit.new(code, types.PTR))
    shapes.check_parts(depth)
    frame = edit.keep(edit.new(op.FRAME_ADDRESS, types.PTR))
    for _ in range(depth):
        frame = edit.load(types.PTR, frame)
    return frame if code == op.FRAME_ADDRESS else edit.load(types.PTR, frame, types.PTR.size)


def _float_pair(edit: Editor, call: Value, which: i64) -> i64:
    number = call.args[0]
    if which == table.SINE_AND_COSINE:
        return edit.bundle(call.type, [edit.unary(_SINE, number), edit.unary(_COSINE, number)])
    name = b"frexp" if which == table.FRACTION_AND_EXPONENT else b"modf"
    first, second = edit.leaves(call.type).types
    if not shapes.is_vector(first):
        return edit.bundle(call.type, list(floats.with_second_result(edit, name, number, second)))
    pairs = [
        floats.with_second_result(edit, name, lane, second.element) for lane in lanes.split(edit, number)
    ]
    firsts = lanes.join(edit, first, [pair[0] for pair in pairs])
    return edit.bundle(call.type, [firsts, lanes.join(edit, second, [pair[1] for pair in pairs])])


def _across_lanes(edit: Editor, call: Value, row: Row) -> i64:
    way = row.way
    arguments = call.args
    first = arguments[0]
    last = arguments[len(arguments) - 1]
    if way == table.REDUCE:
        return reductions.reduce(edit, row.detail, first, call.flags)
    if way == table.REDUCE_FROM:
        if call.flags & op.REASSOCIATE:
            return edit.binary(row.detail, first, reductions.reduce(edit, row.detail, last, 0))
        return reductions.in_order(edit, row.detail, first, last, 0)
    if way == table.MASKED_LOAD:
        return reductions.masked_load(edit, first, arguments[len(arguments) - 2], last, row.detail != 0)
    if way == table.FIRST_LANE_ON:
        return edit.resize(reductions.first_lane_on(edit, first), call.type)
    if way == table.LAST_LANE_ON:
        return reductions.last_lane_on(edit, first, arguments[1], last)
    if way == table.LANES_BELOW:
        return reductions.lanes_below(edit, call.type, first, last)
    if way == table.PARTIAL_SUM:
        for start in range(0, edit.type(last).count, call.type.count):
            first = edit.binary(op.ADD, first, shuffles.take(edit, last, start, call.type.count))
        return first
    return _rearrange(edit, call, row, first, last)


def _rearrange(edit: Editor, call: Value, row: Row, first: i64, last: i64) -> i64:
    count = call.type.count
    if row.detail == table.INTERLEAVE:
        return edit.shuffle(first, [lane // 2 + lane % 2 * (count // 2) for lane in range(count)], last)
    if row.detail == table.DEINTERLEAVE:
        half = edit.type(first).count // 2
        return edit.bundle(
            call.type, [edit.shuffle(first, shuffle_masks.alternate(half, parity)) for parity in range(2)]
        )
    if row.detail == table.REVERSE:
        return edit.shuffle(first, [count - 1 - lane for lane in range(count)])
    start = max(0, edit.value(last).imm)
    if row.detail == table.EXTRACT:
        return shuffles.take(edit, first, start, count)
    return shuffles.replace(edit, first, start, call.args[1])
