"""Assign arguments and results to registers and the stack, by a table that describes the ABI."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.slots import LARGEST_FRAME
from bitmill.errors import unsupported
from bitmill.ir import attributes as attribute
from bitmill.ir.attributes import AttributeList, Attributes
from bitmill.ir.types import FLOAT_KIND, X86_FP80, Type
from bitmill.ir.values import Value
from bitmill.support.bits import align_up
from bitmill.support.tables import NO_IDS, NONE

WORD: Final = 8
VECTOR_SIZE: Final = 16

_UNUSUAL: Final = (
    attribute.BY_VALUE
    | attribute.STRUCT_RETURN
    | attribute.NEST
    | attribute.GROUPED
    | attribute.FOREIGN_PASSING
)


@final
@mypyc_attr(acyclic=True)
class Convention:
    """A target's C calling convention. Lists of registers are bytes."""

    def __init__(self) -> None:
        self.integer_arguments = b""
        self.vector_arguments = b""
        self.integer_results = b""
        self.vector_results = b""
        self.clobbers: i64 = 0
        self.struct_return: i64 = NONE  # if NONE, the pointer is an ordinary argument and is also returned
        self.nest: i64 = NONE
        self.vector_count: i64 = NONE  # tells a variadic callee how many vector registers hold arguments
        self.callee: i64 = NONE  # for indirect calls: volatile, and never an argument
        self.pairs_start_even = False  # a 16-byte-aligned group starts at an even register
        self.groups_close_bank = False  # once a group has gone to the stack, no later argument has a register
        self.compatible = b""  # the conventions that pass arguments in this way
        self.preserving = b""  # those of them whose functions preserve more registers


@final
@mypyc_attr(acyclic=True)
class Placement:
    """Where each argument goes: a register, or the complement of an offset among the stack arguments."""

    def __init__(self, count: i64 = 0) -> None:
        self.places = vec[i64](capacity=count)
        self.integers: i64 = 0  # registers taken
        self.vectors: i64 = 0
        self.stack_size: i64 = 0
        self.stack_alignment: i64 = 0

    def in_register(self, register: i64) -> None:
        """Place the next argument in a register."""
        self.places = append(self.places, register)

    def on_stack(self, size: i64, alignment: i64) -> None:
        """Place the next argument on the stack."""
        offset = align_up(self.stack_size, alignment)
        self.places = append(self.places, ~offset)
        self.stack_size = offset + size
        self.stack_alignment = max(self.stack_alignment, alignment)
        if size > LARGEST_FRAME or self.stack_size > LARGEST_FRAME:
            raise unsupported("passing stack arguments of 2 GiB or more")


def place_arguments(
    convention: Convention, values: vec[Value], arguments: vec[i64], attributes: AttributeList
) -> Placement:
    """Place the legal parts of a call's arguments, or of a function's parameters."""
    placement = Placement(len(arguments))
    while len(placement.places) < len(arguments):
        position = len(placement.places)
        given = attributes.param(position)
        type = values[arguments[position]].type
        if not given.flags & _UNUSUAL:
            _place_part(convention, placement, type)
        elif given.flags & attribute.FOREIGN_PASSING:
            raise unsupported("an inalloca, preallocated or Swift argument")
        elif given.flags & attribute.BY_VALUE:
            size = align_up(max(given.type.size, 1), WORD)
            placement.on_stack(size, max(given.alignment or given.type.align, WORD))
        elif given.flags & attribute.NEST:
            placement.in_register(convention.nest)
        elif given.flags & attribute.GROUPED:
            end = position
            while not attributes.param(end).flags & attribute.GROUP_END:
                end += 1
            _place_group(convention, placement, type, end + 1 - position, given)
        elif convention.struct_return != NONE:
            placement.in_register(convention.struct_return)
        else:
            _place_part(convention, placement, type)
    return placement


def _place_part(convention: Convention, placement: Placement, type: Type) -> None:
    if type.kind < FLOAT_KIND and placement.integers < len(convention.integer_arguments):
        placement.in_register(convention.integer_arguments[placement.integers])
        placement.integers += 1
    elif (
        type.kind >= FLOAT_KIND
        and placement.vectors < len(convention.vector_arguments)
        and type is not X86_FP80
    ):
        placement.in_register(convention.vector_arguments[placement.vectors])
        placement.vectors += 1
    else:
        placement.on_stack(max(type.size, WORD), max(type.size, WORD))


def _place_group(
    convention: Convention, placement: Placement, type: Type, count: i64, given: Attributes
) -> None:
    """Put all of a group's parts in registers, or all of them on the stack, packed."""
    alignment = min(max(given.stack_alignment or given.alignment, WORD), VECTOR_SIZE)
    if type.kind >= FLOAT_KIND:
        fits = placement.vectors + count <= len(convention.vector_arguments)
        if not fits and convention.groups_close_bank:
            placement.vectors = len(convention.vector_arguments)
    else:
        if convention.pairs_start_even and given.alignment == VECTOR_SIZE:
            placement.integers = align_up(placement.integers, 2)
        fits = placement.integers + count <= len(convention.integer_arguments)
        if not fits and convention.groups_close_bank:
            placement.integers = len(convention.integer_arguments)
    for part in range(count):
        if fits:
            _place_part(convention, placement, type)
        else:
            placement.on_stack(type.size, i64(1) if part else alignment)
    placement.stack_size = align_up(placement.stack_size, WORD)


def place_results(convention: Convention, values: vec[Value], results: vec[i64]) -> vec[i64]:
    """Return the register of each part of a result. An x87 value has NONE."""
    registers = NO_IDS
    integers: i64 = 0
    vectors: i64 = 0
    for result in results:
        type = values[result].type
        if type is X86_FP80:
            registers = append(registers, NONE)
        elif type.kind >= FLOAT_KIND:
            registers = append(registers, convention.vector_results[vectors])
            vectors += 1
        else:
            registers = append(registers, convention.integer_results[integers])
            integers += 1
    return registers
