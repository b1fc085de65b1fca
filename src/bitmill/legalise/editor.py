"""What expansions are given, and what they ask of a target. The target's answers are expansions in turn."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from bitmill.errors import unsupported
from bitmill.ir.module import Module
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise.builder import Builder
from bitmill.legalise.shapes import REGISTER_BITS
from bitmill.support.tables import NONE


class Editor(Builder):
    """A builder for one target."""

    def __init__(self, module: Module, rules: Rules) -> None:
        super().__init__(module)
        self.rules: Final = rules


class VectorUnit:
    """One target's operations on vector registers. A mask has lanes of all ones or all zeros."""

    def has_wide_registers(self, edit: Editor) -> bool:
        """Whether the function has 256-bit registers. Only then are the next three called."""
        return False

    def half(self, edit: Editor, register: i64, upper: bool) -> i64:
        """Take the lower or the upper half of a register of more than 128 bits."""
        raise NotImplementedError

    def concatenate(self, edit: Editor, lower: i64, upper: i64) -> i64:
        """Make a register of two halves."""
        raise NotImplementedError

    def shuffle_wide(self, edit: Editor, sources: list[i64], shuffle_mask: list[i64]) -> i64:
        """Fill a wide register from some of either width, or return NONE to have each half filled by itself."""
        raise NotImplementedError

    def operation(self, edit: Editor, value: Value) -> i64:
        """Build a lane-wise operation whose operands have its type, or return NONE to have it expanded."""
        raise NotImplementedError

    def compare(self, edit: Editor, predicate: i64, a: i64, b: i64) -> i64:
        """Compare integers or floats, giving a mask with lanes as wide as theirs."""
        raise NotImplementedError

    def select(self, edit: Editor, mask: i64, a: i64, b: i64) -> i64:
        """Choose the lanes of `a` where a mask is set, and of `b` elsewhere."""
        raise NotImplementedError

    def extend(self, edit: Editor, register: i64, upper: bool, signed: bool, is_mask: bool) -> i64:
        """Double the width of the lower or the upper half of the lanes."""
        raise NotImplementedError

    def extend_at_once(self, edit: Editor, vector: i64, register: Type, signed: bool) -> list[i64]:
        """Extend a whole vector into registers of a type, or return nothing to have 128-bit ones doubled in steps."""
        return []

    def truncate(self, edit: Editor, registers: list[i64], type: Type, is_mask: bool) -> list[i64]:
        """Pack integer lanes into registers of a type with narrower ones."""
        raise NotImplementedError

    def saturate(self, edit: Editor, registers: list[i64], type: Type, signed: bool) -> list[i64]:
        """Like `truncate`, but clamp signed lanes to the narrower range. Return nothing to decline."""
        raise NotImplementedError

    def converts_halves(self, edit: Editor) -> bool:
        """Whether `convert` also takes HALF lanes to and from FLOAT."""
        return False

    def convert(self, edit: Editor, value: Value) -> i64:
        """Build a cast of a whole vector between I32, I64, FLOAT and DOUBLE lanes, or return NONE."""
        raise NotImplementedError

    def shuffle(self, edit: Editor, a: i64, b: i64, shuffle_mask: list[i64]) -> i64:
        """Pick lanes from `a` and then `b`, which is NONE if unused. They are not wide. Return NONE to decline."""
        raise NotImplementedError

    def mask_bits(self, edit: Editor, mask: i64) -> i64:
        """Gather a bit from each lane of a mask into an I32."""
        raise NotImplementedError

    def reduce(self, edit: Editor, code: i64, vector: i64) -> i64:
        """Combine the lanes of a vector that fits in one register, or return NONE to do it by halves."""
        return NONE

    def whole(self, edit: Editor, value: Value) -> i64:
        """Build an operation, a shuffle or an illegal access before its vectors are split, or return NONE."""
        return NONE

    def partial_sums(self, edit: Editor, vector: i64) -> i64:
        """Return any vector of the same type whose lanes have the same sum, if one is cheaper to compute."""
        return vector

    def masked_load(self, edit: Editor, base: i64, mask: i64, others: i64, packs: bool) -> i64:
        """Load the lanes that are on, from one address or a vector of them. Return NONE to load them one by one."""
        return NONE

    def masked_store(self, edit: Editor, address: i64, mask: i64, vector: i64, packs: bool) -> bool:
        """Store the lanes that are on at one address, and tell whether that could be done."""
        return False


class Rules:
    """One target's answers. A method that builds code returns the id of its result, or NONE to decline."""

    def __init__(self, va_list_bytes: i64, fp128_suffix: bytes) -> None:
        self._vectors: VectorUnit | None = None
        self.va_list_bytes = va_list_bytes
        # `mcount` takes the return address, and does not find it by itself.
        self.tells_profiler_of_caller = False
        self.fp128_suffix = fp128_suffix  # of the C library's functions on that type; empty if it has none

    @property
    def vectors(self) -> VectorUnit:
        """The vector unit. Most modules never ask for it, and so never import it."""
        unit = self._vectors
        if unit is None:
            unit = self._vectors = self.make_vector_unit()
        return unit

    def make_vector_unit(self) -> VectorUnit:
        """Return the target's vector unit."""
        raise NotImplementedError

    def inline_assembly(self, edit: Editor, call: Value) -> i64:
        """Legalise a call of inline assembly, or a `callbr`."""
        raise NotImplementedError

    def is_native(self, edit: Editor, value: Value) -> bool:
        """Whether the selector takes a POPULATION_COUNT, BIT_REVERSE, UITOFP, FPTOUI or ATOMIC_RMW.

        Of a float minimum or maximum: whether one instruction gives the result and the exceptions of IEEE 754.
        """
        raise NotImplementedError

    def has_atomic_pair(self, edit: Editor, access: i64) -> bool:
        """Whether the selector takes an ATOMIC_PAIR that is a LOAD, a STORE or a CMPXCHG."""
        raise NotImplementedError

    def scalar_operation(self, edit: Editor, value: Value) -> i64:
        """Build a scalar operation that would otherwise be expanded or call the library."""
        return NONE

    def carry_chain(self, edit: Editor, code: i64, left: list[i64], right: list[i64]) -> list[i64]:
        """Build the words of an ADD or a SUB of several, lowest first, or the one bit of ULT, UGE, SLT or SGE.

        Return none if the target has nothing better than a comparison for each carry.
        """
        return []

    def intrinsic(self, edit: Editor, name: bytes, call: Value) -> i64:
        """Build a call of one of the target's own intrinsics."""
        return NONE

    def write_trampoline(self, edit: Editor, address: i64, function: i64, nest: i64) -> None:
        """Write code at an address that goes on to a function with a `nest` argument."""
        raise NotImplementedError

    def adapt_to_windows(self, edit: Editor, call: Value | None) -> None:
        """Under `ms_abi`, rewrite the legal arguments of a call, or with None, the function's parameters."""

    def start_windows_list(self, edit: Editor, va_list: i64) -> None:
        """Build `va_start` in a function with `ms_abi`."""
        raise unsupported("a variadic function with ms_abi on this target")

    def next_argument(self, edit: Editor, va_list: i64, type: Type) -> i64:
        """Step a `va_list` past a scalar or a vector, and return the address of that argument."""
        raise NotImplementedError

    def vector_carrier(self, edit: Editor, type: Type, convention: i64) -> Type | None:
        """Return the vector, with as many lanes or more and as wide or wider, that a vector is passed as.

        None means lane by lane, and a vector of one lane means one such for each.
        """
        raise NotImplementedError

    def widest_vector(self, edit: Editor) -> i64:
        """Return the bits in the widest register that carries an argument, a result or an operand of assembly."""
        return REGISTER_BITS

    def grouped_parts(self, type: Type, parts: list[Type], is_member: bool) -> i64:
        """Return how many first parts of an argument, or of a member of one, the ABI places as one unit."""
        raise NotImplementedError

    def result_types(self, parts: list[Type], convention: i64) -> list[Type] | None:
        """Return the types in which result parts travel, or None if they need a hidden pointer."""
        raise NotImplementedError
