"""The constants in force, by value number: the module's, and after them the current function's."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.container import codes, limits
from bitmill.container.records import END_BLOCK, Records
from bitmill.errors import InvalidInputError
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.types import Type
from bitmill.reader import expressions, literals
from bitmill.reader.expressions import Recipe
from bitmill.reader.rules import require
from bitmill.reader.type_table import TypeTable

NOT_CONSTANT: Final = Constant(op.UNDEFINED, types.VOID, 0)
_UNBUILT: Final = 0
_IN_PROGRESS: Final = -1


@final
class ConstantTable:
    """Constants may refer to later ones, so a block's literals are built first, and the rest parts first."""

    def __init__(self, table: TypeTable) -> None:
        self._types = table
        self._constants = vec[Constant]()
        self._depths = vec[i64]()
        self._weights = vec[i64]()  # the number of parts that writing the constant out would visit
        self.count: i64 = 0  # lowering it forgets the later constants
        self.block_addresses: list[Constant] = []  # those not yet checked against their function

    def add(self, constant: Constant) -> None:
        """Give a constant the next value number."""
        if self.count == len(self._constants):
            self._constants = append(self._constants, constant)
            self._depths = append(self._depths, 1)
            self._weights = append(self._weights, 1)
        else:
            self._constants[self.count] = constant
            self._depths[self.count] = 1
            self._weights[self.count] = 1
        self.count += 1

    def skip_to(self, number: i64) -> None:
        """Pass over the numbers of values that are not constants."""
        while self.count < number:
            self.add(NOT_CONSTANT)

    def find(self, number: i64) -> Constant:
        """Return the constant with a value number, or NOT_CONSTANT."""
        return self._constants[number] if 0 <= number < self.count else NOT_CONSTANT

    def at(self, number: i64) -> Constant:
        """Return the constant that an operand names."""
        constant = self.find(number)
        if constant is NOT_CONSTANT:
            raise InvalidInputError(f"value {number} is not a constant")
        return constant

    def read(self, records: Records) -> None:
        """Read a constants block."""
        type = types.I32
        recipes: dict[int, Recipe] = {}
        while (code := records.next_record()) != END_BLOCK:
            if code == codes.CONSTANT_SET_TYPE:
                type = self._types.at(records.at(0))
                require(type.sized or type is types.TOKEN, "a constant has a type that no value can have")
                continue
            constant = _literal(records, code, type)
            self.add(constant)
            if constant is NOT_CONSTANT:
                recipes[self.count - 1] = Recipe(records, code, type)
                self._depths[self.count - 1] = _UNBUILT
        if recipes:
            self._build_all(recipes)

    def _build_all(self, recipes: dict[int, Recipe]) -> None:
        stack = list(recipes)
        while stack:
            number: i64 = stack[-1]
            if self._depths[number] != _UNBUILT:
                stack.pop()
                if self._depths[number] == _IN_PROGRESS:
                    self._build(number, recipes[number])
                continue
            self._depths[number] = _IN_PROGRESS
            for part in recipes[number].parts:
                require(0 <= part < self.count, "a constant has a part that is not defined")
                require(self._depths[part] != _IN_PROGRESS, "a constant contains itself")
                if self._depths[part] == _UNBUILT:
                    stack.append(part)

    def _build(self, number: i64, recipe: Recipe) -> None:
        parts = vec[Constant](capacity=len(recipe.parts))
        depth: i64 = 0
        weight: i64 = 1
        for part in recipe.parts:
            parts = append(parts, self.at(part))
            depth = max(depth, self._depths[part])
            weight += self._weights[part]
        if depth >= limits.NESTING:
            raise limits.exceeded("the nesting of a constant", limits.NESTING)
        if weight > limits.CONSTANT_PARTS:
            raise limits.exceeded("the number of parts in a constant", limits.CONSTANT_PARTS)
        constant = expressions.build(recipe, parts, self._types)
        self._constants[number] = constant
        self._depths[number] = depth + 1
        self._weights[number] = weight
        if recipe.code == codes.CONSTANT_BLOCK_ADDRESS:
            self.block_addresses.append(constant)


def _literal(records: Records, code: i64, type: Type) -> Constant:
    if code == codes.CONSTANT_INTEGER or code == codes.CONSTANT_WIDE_INTEGER:
        return literals.read_integer(records, type)
    if code == codes.CONSTANT_NULL:
        return literals.null(type)
    if code == codes.CONSTANT_UNDEF or code == codes.CONSTANT_POISON:
        return literals.typed(op.UNDEFINED, type, 0)
    if code == codes.CONSTANT_FLOAT:
        return literals.read_float(records, type)
    if code in (codes.CONSTANT_STRING, codes.CONSTANT_C_STRING, codes.CONSTANT_DATA):
        return literals.read_sequence(records, type, code == codes.CONSTANT_C_STRING)
    if code in (codes.CONSTANT_ASSEMBLY, codes.CONSTANT_OLD_ASSEMBLY, codes.CONSTANT_OLDER_ASSEMBLY):
        return literals.read_assembly(records, 1 if code == codes.CONSTANT_ASSEMBLY else 0, type)
    return NOT_CONSTANT
