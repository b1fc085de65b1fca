"""Break arguments and results into the legal parts in which LLVM passes them.

    define {i128, float} @f(<3 x i64> %v)   ->   (i64, i64, float) f(i64, i64, i64)

A result with more parts than the target has registers for is written through a hidden first parameter.
"""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.errors import InvalidInputError, unsupported
from bitmill.ir import attributes, types
from bitmill.ir import opcodes as op
from bitmill.ir.attributes import AttributeList, Attributes
from bitmill.ir.types import Type
from bitmill.ir.values import PRESERVE_NONE_CONVENTION, WINDOWS_CONVENTION, Value
from bitmill.legalise import parts, shapes
from bitmill.legalise.calls import profiling
from bitmill.legalise.editor import Editor
from bitmill.legalise.integer import widths
from bitmill.legalise.memory import bulk_memory, stack_protector
from bitmill.legalise.vector import lanes, shuffles, widest
from bitmill.support.tables import NONE, table_of

_EXTENDS: Final = attributes.ZERO_EXTEND | attributes.SIGN_EXTEND
_PRIVATE_ALIGNMENT: Final = 32  # scratch memory that is aligned so is never shared
_NEVER_RETURNS: Final = AttributeList(Attributes(attributes.NO_RETURN), attributes.NO_ATTRIBUTES, [])


def _require_data(type: Type) -> None:
    if not type.sized:
        raise InvalidInputError("only an intrinsic may take or return metadata, a token or an opaque type")


def _fills_widest(edit: Editor, carrier: Type) -> bool:
    return carrier.bits >= types.V8I64.bits and edit.rules.widest_vector(edit) == types.V8I64.bits


def _passed_types(edit: Editor, type: Type, convention: i64) -> list[Type]:
    if type.legal:
        return [type]
    _require_data(type)
    pieces = parts.part_types(edit, type)
    if shapes.is_vector(type):
        carrier = edit.rules.vector_carrier(edit, type, convention)
        if carrier is not None and carrier.count >= type.count:
            if _fills_widest(edit, carrier):
                return [types.V8I64] * (carrier.bits // types.V8I64.bits)
            return [types.DOUBLE] if carrier.bits == shapes.WORD_BITS else parts.legal_types(edit, carrier)
        pieces = [carrier or type.element] * type.count
    passed = [part for piece in pieces for part in _passed_types(edit, piece, convention)]
    shapes.check_parts(len(passed))
    return passed


def _take_apart(edit: Editor, id: i64, flags: i64, convention: i64) -> list[i64]:
    type = edit.type(id)
    if type.legal:
        return [id]
    _require_data(type)
    pieces = edit.parts(id)
    if shapes.is_vector(type):
        carrier = edit.rules.vector_carrier(edit, type, convention)
        if carrier is not None and carrier.count >= type.count:
            carried = edit.resize(id, shapes.shaped_like(type, carrier.element), True)
            carried = shuffles.take(edit, carried, 0, carrier.count)
            if carrier.bits == shapes.WORD_BITS:
                return [edit.cast(op.BITCAST, carried, types.DOUBLE)]
            return (
                widest.join(edit, carried) if _fills_widest(edit, carrier) else parts.flatten(edit, carried)
            )
        pieces = [edit.cast(op.BITCAST, lane, carrier or type.element) for lane in lanes.split(edit, id)]
    elif shapes.is_odd(type) and flags & _EXTENDS:
        pieces = [edit.resize(id, widths.container(type), flags & attributes.SIGN_EXTEND != 0)]
    return [part for piece in pieces for part in _take_apart(edit, piece, flags, convention)]


def _put_together(edit: Editor, type: Type, stack: list[i64], convention: i64) -> i64:
    """Undo `_take_apart`, popping the parts off a stack."""
    if type.legal:
        return stack.pop()
    if not shapes.is_vector(type):
        pieces = parts.part_types(edit, type)
        return edit.bundle(type, [_put_together(edit, piece, stack, convention) for piece in pieces])
    carrier = edit.rules.vector_carrier(edit, type, convention)
    if carrier is None or carrier.count < type.count:
        singles = [_put_together(edit, carrier or type.element, stack, convention) for _ in range(type.count)]
        return lanes.join(edit, type, [edit.cast(op.BITCAST, single, type.element) for single in singles])
    if carrier.bits == shapes.WORD_BITS:
        carried = edit.cast(op.BITCAST, stack.pop(), carrier)
    elif _fills_widest(edit, carrier):
        carried = widest.split(edit, carrier, [stack.pop() for _ in range(carrier.bits // types.V8I64.bits)])
    else:
        carried = parts.assemble(edit, carrier, [stack.pop() for _ in parts.legal_types(edit, carrier)])
    return edit.resize(shuffles.take(edit, carried, 0, type.count), type)


def _part_attributes(
    edit: Editor, type: Type, whole: Attributes, convention: i64, is_member: bool = False
) -> list[Attributes]:
    passed = _passed_types(edit, type, convention)
    if convention == PRESERVE_NONE_CONVENTION and not type.legal:
        whole = whole.merged(Attributes(attributes.PART))
    grouped = edit.rules.grouped_parts(type, passed, is_member)
    if grouped == 0 and shapes.is_aggregate(type):
        leaves = edit.leaves(type).types
        return [part for leaf in leaves for part in _part_attributes(edit, leaf, whole, convention, True)]
    result = [whole] * len(passed)
    for position in range(grouped):
        ends = attributes.GROUP_END if position == grouped - 1 else 0
        member = Attributes(whole.flags | attributes.GROUPED | ends)
        if shapes.is_aggregate(type):
            member.alignment = shapes.WORD_BYTES
            member.stack_alignment = whole.stack_alignment or type.align
        elif position == 0:  # `preserve_none` may give it the last register, and the next is then a mere word
            member.alignment = shapes.I128.align
            member.stack_alignment = whole.stack_alignment or max(type.align, member.alignment)
        result[position] = member
    return result


def _hidden_pointer(result: Type) -> Attributes:
    pointer = Attributes(attributes.STRUCT_RETURN)
    pointer.type = result
    return pointer


def _result_types(edit: Editor, type: Type, convention: i64) -> list[Type] | None:
    passed = _passed_types(edit, type, convention)
    return passed if len(passed) < 2 else edit.rules.result_types(passed, convention)


def _all_legal(edit: Editor, ids: vec[i64]) -> bool:
    for id in ids:
        if not edit.type(id).legal:
            return False
    return True


def enter(edit: Editor) -> None:
    """Legalise the function's parameters, and give each its replacement."""
    _split_parameters(edit)
    if edit.function.symbol.convention == WINDOWS_CONVENTION:
        edit.rules.adapt_to_windows(edit, None)


def _split_parameters(edit: Editor) -> None:
    function = edit.function
    result = function.symbol.type.members[0]
    convention = function.symbol.convention
    demoted = not result.legal and _result_types(edit, result, convention) is None
    for id in function.parameters:
        edit.value(id).replacement = id
    if not demoted and _all_legal(edit, function.parameters):
        return
    old = function.attributes
    described = [_hidden_pointer(result)] if demoted else []
    legal = [edit.new(op.PARAMETER, types.PTR).id] if demoted else []
    edit.result_address = legal[0] if demoted else i64(NONE)
    for position in range(len(function.parameters)):
        id = function.parameters[position]
        type = edit.type(id)
        passed = (
            [id]
            if type.legal
            else [edit.new(op.PARAMETER, t).id for t in _passed_types(edit, type, convention)]
        )
        edit.value(id).replacement = _put_together(edit, type, passed[::-1], convention)
        legal += passed
        described += _part_attributes(edit, type, old.param(position), convention)
    for position in range(len(legal)):
        edit.value(legal[position]).imm = position
    function.parameters = table_of(legal)
    function.attributes = AttributeList(old.function, old.result, described)


def leave(edit: Editor, value: Value) -> i64:
    """Legalise a RETURN."""
    if edit.function.attributes.function.flags & attributes.PROFILED and not _ends_in_must_tail(edit):
        profiling.notify(edit, profiling.EXIT)
    if _all_legal(edit, value.args):
        return edit.keep(value)
    result = value.args[0]
    convention = edit.function.symbol.convention
    carriers = _result_types(edit, edit.type(result), convention)
    if carriers is None:
        edit.store(result, edit.result_address)
        value.args = vec[i64]()
    else:
        passed = _take_apart(edit, result, edit.function.attributes.result.flags, convention)
        for index in range(len(passed)):
            if carriers[index] is types.X86_FP80:
                passed[index] = edit.cast(op.FPEXT, passed[index], types.X86_FP80)
        value.args = table_of(passed)
    return edit.keep(value)


def _ends_in_must_tail(edit: Editor) -> bool:
    id = edit.block.last
    while id != NONE and edit.value(id).op != op.CALL:
        id = edit.value(id).previous
    return id != NONE and edit.value(id).flags & op.MUST_TAIL != 0


def call(edit: Editor, value: Value) -> i64:
    """Legalise a CALL or an INVOKE. Code that rebuilds an invoke's result gets a block on the normal edge."""
    if value.flags & op.MUST_TAIL:
        profiling.notify(edit, profiling.EXIT)
    stack_protector.check_before(edit, value)
    type = value.type
    if type.legal and _all_legal(edit, value.args):
        return _place(edit, value)
    carriers = _result_types(edit, type, value.aux)
    slot: i64 = NONE
    if carriers is None:
        if value.flags & op.MUST_TAIL:
            raise unsupported("a musttail call whose result does not fit in registers")
        slot = edit.scratch(type.size, type.align)
        value.flags &= ~op.TAIL
    if slot != NONE or not _all_legal(edit, value.args):
        _split_arguments(edit, value, value.aux, slot)
    _place(edit, value)
    splits = value.op == op.INVOKE and (carriers is None or not _only_regroups(edit, type, carriers))
    if splits:
        edit.split_edge(edit.block.first_edge)
    if carriers is None:
        value.type = types.VOID
        result = edit.load(type, slot)
    else:
        result = _receive(edit, value, carriers)
    if splits:
        edit.keep(edit.new(op.JUMP, types.VOID))
    return result


def _place(edit: Editor, value: Value) -> i64:
    if value.aux == WINDOWS_CONVENTION:
        edit.rules.adapt_to_windows(edit, value)
    elif value.aux == PRESERVE_NONE_CONVENTION:
        # It passes the address of a `byval` argument, if a register is free.
        for position in range(len(value.args)):
            if value.attributes.param(position).flags & attributes.BY_VALUE:
                value.args[position] = private_copy(edit, value, position)
    return edit.keep_call(value)


def private_copy(edit: Editor, call: Value, position: i64) -> i64:
    """Return the address of a copy of an argument, or of what it points to if it is `byval`."""
    id, given = call.args[position], call.attributes.param(position)
    is_memory = given.flags & attributes.BY_VALUE != 0
    if call.flags & op.MUST_TAIL:
        raise unsupported("a musttail call with an argument that its calling convention passes by address")
    call.flags &= ~op.TAIL
    type = given.type if is_memory else edit.type(id)
    copy = edit.scratch(type.size, max(_PRIVATE_ALIGNMENT, given.alignment, type.align))
    if is_memory:
        bulk_memory.copy_bytes(edit, copy, id, type.size, 0, True)
    else:
        edit.store(id, copy)
    return copy


def _only_regroups(edit: Editor, type: Type, carriers: list[Type]) -> bool:
    """Whether a result is surely made from its carriers without any code."""
    leaves = edit.leaves(type).types if shapes.is_aggregate(type) else [type]
    is_plain = all(leaf.legal or leaf.kind == types.INTEGER_KIND for leaf in leaves)
    return is_plain and (type.legal or types.X86_FP80 not in carriers)


def _receive(edit: Editor, value: Value, carriers: list[Type]) -> i64:
    type, convention = value.type, value.aux
    if len(carriers) == 1:
        value.type = carriers[0]
        return _put_together(edit, type, [value.id], convention)
    results = _give_results(edit, value, carriers)
    if types.X86_FP80 in carriers:
        passed = _passed_types(edit, type, convention)
        results = [edit.cast(op.FPTRUNC, results[index], passed[index]) for index in range(len(passed))]
    return _put_together(edit, type, results[::-1], convention)


def _give_results(edit: Editor, value: Value, carriers: list[Type]) -> list[i64]:
    results = [edit.new(op.RESULT, carrier).id for carrier in carriers]
    value.type = types.VOID
    value.results = table_of(results)
    return results


def _split_arguments(edit: Editor, value: Value, convention: i64, result_address: i64) -> None:
    old = value.attributes
    legal = [] if result_address == NONE else [result_address]
    described = [] if result_address == NONE else [_hidden_pointer(value.type)]
    for position in range(len(value.args)):
        argument = value.args[position]
        legal += _take_apart(edit, argument, old.param(position).flags, convention)
        described += _part_attributes(edit, edit.type(argument), old.param(position), convention)
    value.args = table_of(legal)
    value.attributes = AttributeList(old.function, old.result, described)


def landing_pad(edit: Editor, value: Value) -> i64:
    """Legalise a LANDING_PAD."""
    type = value.type
    delivered = [types.PTR, types.I32]
    if not shapes.is_aggregate(type) or edit.leaves(type).types != delivered:
        raise unsupported("a landing pad whose type is not { ptr, i32 }")
    edit.block.is_cold = True
    edit.keep(value)
    return edit.bundle(type, _give_results(edit, value, delivered))


def resume(edit: Editor, value: Value) -> i64:
    """Legalise a RESUME."""
    exception = parts.flatten(edit, value.a)[:1]
    call(edit, edit.new_call(edit.runtime_symbol(b"_Unwind_Resume"), types.VOID, exception, _NEVER_RETURNS))
    return edit.keep(edit.new(op.UNREACHABLE, types.VOID))


def next_argument(edit: Editor, value: Value) -> i64:
    """Legalise a VA_ARG."""
    type = value.type
    if edit.function.symbol.convention == WINDOWS_CONVENTION:
        raise unsupported("the va_arg instruction in a function with ms_abi")
    limit = edit.rules.widest_vector(edit) if shapes.is_vector(type) else i64(shapes.REGISTER_BITS)
    if shapes.is_aggregate(type) or 8 * type.size > limit:
        raise unsupported("va_arg of an aggregate, or of more than one register holds,")
    return edit.load(type, edit.rules.next_argument(edit, value.a, type))


def next_on_stack(edit: Editor, cursor: i64, type: Type, in_register: i64) -> i64:
    """Return the address of the next variadic argument on the stack; step past it unless it is in a register."""
    old = edit.load(types.PTR, cursor)
    address = old
    if type.align > shapes.WORD_BYTES:
        address = edit.immediate(op.AND, edit.offset(old, type.align - 1), -type.align)
    after = edit.offset(address, max(type.size, shapes.WORD_BYTES))
    edit.store(edit.select(in_register, old, after), cursor)
    return address
