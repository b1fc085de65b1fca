"""Assign arguments and results to registers and the stack, by a table that describes the ABI."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill import requests
from bitmill.errors import unsupported
from bitmill.ir import attributes as attribute
from bitmill.ir.attributes import AttributeList, Attributes
from bitmill.ir.conventions import convention_name
from bitmill.ir.types import FLOAT_KIND, I32, VOID, Type
from bitmill.ir.values import C_CONVENTION, Value
from bitmill.mir.registers import VECTOR_SIZE, WORD
from bitmill.mir.virtual import LARGEST_FRAME, STACK_ALIGNMENT
from bitmill.support.bits import align_up, bit
from bitmill.support.tables import NONE, Stack

_UNUSUAL: Final = (
    attribute.BY_VALUE
    | attribute.STRUCT_RETURN
    | attribute.NEST
    | attribute.GROUPED
    | attribute.UNSUPPORTED_PASSING
)


@final
@mypyc_attr(acyclic=True)
class Convention:
    """A target's C calling convention, or one of its variants. Lists of registers are bytes."""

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
        self.unbanked: Type = VOID  # passed on the stack, and returned in none of the allocator's registers
        self.pairs_start_even = False  # a 16-byte-aligned group starts at an even register
        self.groups_close_bank = False  # once a group has gone to the stack, no later argument has a register
        self.compatible = b""  # the conventions that pass arguments in this way
        self.preserving = b""  # those of them whose functions preserve more registers
        self.callee_saved: i64 = 0
        self.return_address_size: i64 = 0  # that a call pushes
        self.variants: dict[int, Convention] = {}  # the other conventions, by number
        # What sets a variant apart.
        self.leading_arguments = b""  # the registers that an integer of 32 or 64 bits tries before all else
        self.promotes_parts = False  # a narrower one does too, if it is a part of an argument
        self.is_positional = False  # the n-th part has the n-th register of its bank, and the n-th stack word
        self.pops_arguments = False  # the callee does, so that any tail call can be a jump
        self.allows_variadic = True

    def numbered(self, number: i64) -> "Convention":
        """Return this convention if a number is compatible with it, or else a variant, or refuse the number."""
        if number == C_CONVENTION or _lists(self.compatible, number):
            return self
        if number in self.variants:
            return self.variants[number]
        name = convention_name(number)
        refusal = requests.CONVENTIONS.refusal(name)
        raise unsupported(refusal or f"the calling convention '{name.decode()}' on this target")

    def popped(self, stack_size: i64) -> i64:
        """Return how many bytes a callee pops. With the return address, they keep the stack aligned."""
        if not self.pops_arguments:
            return 0
        return align_up(stack_size + self.return_address_size, STACK_ALIGNMENT) - self.return_address_size

    def preserves_more(self, number: i64) -> bool:
        """Whether the functions of a compatible convention preserve more registers."""
        return _lists(self.preserving, number)


def _lists(numbers: bytes, number: i64) -> bool:
    position: i64 = len(numbers) - 1
    while position >= 0 and numbers[position] != number:
        position -= 1
    return position >= 0


@final
@mypyc_attr(acyclic=True)
class Placement:
    """Where each part goes: a register, or the complement of an offset among the stack arguments."""

    def __init__(self) -> None:
        self.places: Final = Stack()
        self.integers: i64 = 0  # registers taken
        self.vectors: i64 = 0
        self.stack_size: i64 = 0
        self.stack_alignment: i64 = 0
        # Then no argument goes in a vector register that is wider than the narrowest.
        self.is_variadic = False

    def place_arguments(
        self, convention: Convention, values: vec[Value], arguments: vec[i64], attributes: AttributeList
    ) -> None:
        """Place the legal parts of a call's arguments, or of a function's parameters."""
        self.places.size = self.integers = self.vectors = self.stack_size = self.stack_alignment = 0
        if self.is_variadic and not convention.allows_variadic:
            raise unsupported("a variadic function with this calling convention")
        if convention.is_positional:
            self._place_by_position(convention, values, arguments, attributes)
        has_leading = len(convention.leading_arguments) > 0
        while self.places.size < len(arguments):
            position = self.places.size
            given = attributes.param(position)
            type = values[arguments[position]].type
            if has_leading and self._place_leading(convention, type, given):
                continue
            if not given.flags & _UNUSUAL:
                self._place_part(convention, type)
            elif given.flags & attribute.UNSUPPORTED_PASSING:
                raise unsupported("an inalloca, preallocated or Swift argument")
            elif given.flags & attribute.BY_VALUE:
                size = align_up(max(given.type.size, 1), WORD)
                self._on_stack(size, max(given.alignment or given.type.align, WORD))
            elif given.flags & attribute.NEST:
                self.places.push(convention.nest)
            elif given.flags & attribute.GROUPED:
                end = position
                while not attributes.param(end).flags & attribute.GROUP_END:
                    end += 1
                self._place_group(convention, type, end + 1 - position, given)
            elif convention.struct_return != NONE:
                self.places.push(convention.struct_return)
            else:
                self._place_part(convention, type)

    def _place_leading(self, convention: Convention, type: Type, given: Attributes) -> bool:
        """Take the first of the leading registers that is free. Otherwise pass over the usual ones that are taken."""
        taken: i64 = 0
        for position in range(self.places.size):
            taken |= bit(self.places[position]) if self.places[position] >= 0 else i64(0)
        is_word = type.bits >= I32.bits or (convention.promotes_parts and given.flags & attribute.PART != 0)
        if type.kind < FLOAT_KIND and is_word and not given.flags & attribute.UNSUPPORTED_PASSING:
            for register in convention.leading_arguments:
                if not taken & bit(register):
                    self.places.push(register)
                    return True
        usual = convention.integer_arguments
        while self.integers < len(usual) and taken & bit(usual[self.integers]):
            self.integers += 1
        return False

    def _place_by_position(
        self, convention: Convention, values: vec[Value], arguments: vec[i64], attributes: AttributeList
    ) -> None:
        """Each part is at most a word. Those in registers have words on the stack too, for the callee to use."""
        count: i64 = len(convention.integer_arguments)
        word: i64 = 0
        for position in range(len(arguments)):
            flags, is_float = (
                attributes.param(position).flags,
                values[arguments[position]].type.kind >= FLOAT_KIND,
            )
            if flags & attribute.UNSUPPORTED_PASSING:
                raise unsupported("an inalloca, preallocated or Swift argument")
            if flags & attribute.NEST:
                self.places.push(convention.nest)
            elif flags & attribute.DUPLICATE:
                self.places.push(convention.integer_arguments[word - 1])
            else:
                registers = convention.vector_arguments if is_float else convention.integer_arguments
                self.places.push(i64(registers[word]) if word < count else ~(WORD * word))
                word += 1
        self.stack_size = WORD * max(word, count)

    def place_results(self, convention: Convention, values: vec[Value], results: vec[i64]) -> None:
        """Find the register of each part of a result. An unbanked one has NONE."""
        self.places.size = self.integers = self.vectors = 0
        for result in results:
            type = values[result].type
            if type is convention.unbanked:
                self.places.push(NONE)
            elif type.kind >= FLOAT_KIND:
                self.places.push(convention.vector_results[self.vectors])
                self.vectors += 1
            else:
                self.places.push(convention.integer_results[self.integers])
                self.integers += 1

    def _place_part(self, convention: Convention, type: Type) -> None:
        is_vector = type.kind >= FLOAT_KIND
        if not is_vector and self.integers < len(convention.integer_arguments):
            self.places.push(convention.integer_arguments[self.integers])
            self.integers += 1
        elif (
            is_vector
            and self.vectors < len(convention.vector_arguments)
            and type is not convention.unbanked
            and not (self.is_variadic and type.size > VECTOR_SIZE)
        ):
            self.places.push(convention.vector_arguments[self.vectors])
            self.vectors += 1
        else:
            self._on_stack(max(type.size, WORD), max(type.size, WORD))

    def _place_group(self, convention: Convention, type: Type, count: i64, given: Attributes) -> None:
        """Put all of a group's parts in registers, or all of them on the stack, packed."""
        alignment = min(max(given.stack_alignment or given.alignment, WORD), VECTOR_SIZE)
        if type.kind >= FLOAT_KIND:
            fits = self.vectors + count <= len(convention.vector_arguments)
            if not fits and convention.groups_close_bank:
                self.vectors = len(convention.vector_arguments)
        else:
            if convention.pairs_start_even and given.alignment == VECTOR_SIZE:
                self.integers = align_up(self.integers, 2)
            fits = self.integers + count <= len(convention.integer_arguments)
            if not fits and convention.groups_close_bank:
                self.integers = len(convention.integer_arguments)
        for part in range(count):
            if fits:
                self._place_part(convention, type)
            else:
                self._on_stack(type.size, i64(1) if part else alignment)
        self.stack_size = align_up(self.stack_size, WORD)

    def _on_stack(self, size: i64, alignment: i64) -> None:
        offset = align_up(self.stack_size, alignment)
        self.places.push(~offset)
        self.stack_size = offset + size
        self.stack_alignment = max(self.stack_alignment, alignment)
        if size > LARGEST_FRAME or self.stack_size > LARGEST_FRAME:
            raise unsupported("passing stack arguments of 2 GiB or more")
