"""The views of values. Each wraps the compiler's own object, and works its properties out on demand."""

import struct
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Final, final

from bitmill.ir import constants, properties, text, types
from bitmill.ir import function as ir_function
from bitmill.ir import module as ir_module
from bitmill.ir import opcodes as op
from bitmill.ir import values as ir
from bitmill.ir.attributes import EMPTY_LIST, AttributeList, Attributes
from bitmill.ir.properties import has
from bitmill.support.tables import NONE
from bitmill.view.loader import Loader
from bitmill.view.types import Type, decode_name

if TYPE_CHECKING:
    from bitmill.view.metadata import Location

_GLOBAL_KINDS: Final = ("variable", "function", "alias", "ifunc")
_LINKAGES: Final = (
    "external internal private weak weak_odr linkonce linkonce_odr common appending extern_weak "
    "available_externally"
)
_VISIBILITIES: Final = ("default", "hidden", "protected")
_CONSTANT_KINDS: Final = "integer data zero undef aggregate address blockaddress expression asm metadata"
_FORMATS: Final = {b"half": "e", b"float": "f", b"double": "d"}
_INTEGER_FORMATS: Final = {16: "h", 32: "i", 64: "q"}


class Value:
    """Anything that can be an operand."""

    @property
    def type(self) -> Type:
        """The value's type."""
        raise NotImplementedError


def _attributes(attributes: Attributes) -> Mapping[str, object]:
    from bitmill.view.metadata import attributes_of

    return attributes_of(attributes)


@final
class Context:
    """What the views of one module share."""

    def __init__(self, loader: Loader) -> None:
        self.loader = loader
        self.module = loader.module
        self.globals: list[Global] = []
        self._users: dict[int, list[Instruction]] | None = None  # by global
        for symbol in loader.module.globals:
            is_function = symbol.kind == ir_module.FUNCTION
            self.globals.append(Function(self, symbol) if is_function else Global(self, symbol))

    def users(self, symbol: int) -> tuple["Instruction", ...]:
        """Return the instructions that have a global in an operand, in the module's order."""
        if self._users is None:
            users: dict[int, list[Instruction]] = {}
            for function in self.globals:
                for block in function.blocks if isinstance(function, Function) else ():
                    for instruction in block.instructions:
                        for index in _globals_in(instruction.operands):
                            users.setdefault(index, []).append(instruction)
            self._users = users
        return tuple(self._users.get(symbol, []))

    def constant(self, constant: constants.Constant) -> "Constant | Global":
        """Return the view of a constant. The plain address of a global is the global."""
        if constant.op == op.SYMBOL and constant.imm == 0 and constant.type.kind == types.POINTER_KIND:
            return self.globals[constant.aux]
        return Constant(self, constant)


def _globals_in(operands: tuple[Value, ...]) -> set[int]:
    found: set[int] = {operand._symbol.index for operand in operands if isinstance(operand, Global)}
    work = [operand._constant for operand in operands if isinstance(operand, Constant)]
    seen = set(work)
    while work:
        constant = work.pop()
        if constant.op == op.SYMBOL or constant.op == op.BLOCK_ADDRESS:
            found.add(constant.aux)
        work += [part for part in constant.parts if part not in seen]
        seen.update(constant.parts)
    return found


@final
class Constant(Value):
    """A constant other than the plain address of a global."""

    def __init__(self, context: Context, constant: constants.Constant) -> None:
        self._context = context
        self._constant = constant

    @property
    def type(self) -> Type:
        return Type(self._constant.type)

    @property
    def kind(self) -> str:
        """What sort of constant it is. An expression's kind is its opcode."""
        constant = self._constant
        if constant.op == op.EXPRESSION:
            return text.opcode_name(constant.aux)
        if constant.op == op.BITS and constant.type.kind <= types.FLOAT_KIND:
            return self.type.kind
        return _CONSTANT_KINDS.split()[constant.op]

    @property
    def value(self) -> int | float | bytes | tuple[int | float, ...] | None:
        """The number, string or numbers; an address's offset; a block's index; or an asm template."""
        constant = self._constant
        if isinstance(constant, constants.InlineAssembly):
            return constant.template
        if constant.op in (op.INTEGER, op.SYMBOL, op.BLOCK_ADDRESS):
            return constant.imm
        if constant.op == op.BITS:
            return _unpacked(constant.type, constant.data)
        return constant.data if constant.op == op.METADATA else None

    @property
    def operands(self) -> tuple["Constant | Global", ...]:
        """The elements of an aggregate, the operands of an expression, or the global of an address."""
        if self._constant.op == op.SYMBOL or self._constant.op == op.BLOCK_ADDRESS:
            return (self._context.globals[self._constant.aux],)
        return tuple([self._context.constant(part) for part in self._constant.parts])

    def __repr__(self) -> str:
        return f"<Constant {self.type} {text.constant_text(self._constant, self._context.module)}>"


def _unpacked(type: types.Type, data: bytes) -> int | float | bytes | tuple[int | float, ...]:
    if type.kind == types.INTEGER_KIND:
        sign = 1 << (int(type.bits) - 1)
        return (int.from_bytes(data, "little") ^ sign) - sign
    element = type.element if type.members else type
    is_float = element.kind == types.FLOAT_KIND
    letter = _FORMATS.get(element.name) if is_float else _INTEGER_FORMATS.get(element.bits)
    count = max(type.count, 1)
    if letter is None:
        return data[: count * (element.bits // 8)]
    numbers: tuple[int | float, ...] = struct.unpack_from(f"<{count}{letter}", data)
    return numbers if type.members else numbers[0]


class Global(Value):
    """A variable, alias or ifunc, and the base of `Function`. As an operand it is its own address."""

    def __init__(self, context: Context, symbol: ir_module.Global) -> None:
        self._context = context
        self._symbol = symbol

    @property
    def type(self) -> Type:
        return Type(types.PTR)

    @property
    def name(self) -> str:
        """The symbol's name, or `@` and its index if it has none."""
        return decode_name(self._symbol.name) or f"@{self._symbol.index}"

    @property
    def kind(self) -> str:
        """One of variable, function, alias and ifunc."""
        return _GLOBAL_KINDS[self._symbol.kind]

    @property
    def value_type(self) -> Type:
        """The type of what is at the address."""
        return Type(self._symbol.type)

    @property
    def is_declaration(self) -> bool:
        """Whether it is defined elsewhere."""
        return not self._symbol.defined

    @property
    def is_constant(self) -> bool:
        """Whether a variable is read-only."""
        return self._symbol.constant

    @property
    def is_thread_local(self) -> bool:
        """Whether each thread has its own."""
        return self._symbol.thread_local != ir_module.NOT_THREAD_LOCAL

    @property
    def linkage(self) -> str:
        """LLVM's word for its linkage."""
        return _LINKAGES.split()[self._symbol.linkage]

    @property
    def visibility(self) -> str:
        """One of default, hidden and protected."""
        return _VISIBILITIES[self._symbol.visibility]

    @property
    def section(self) -> str:
        """The section that it asks for, or an empty string."""
        return decode_name(self._symbol.section)

    @property
    def initializer(self) -> "Constant | Global | None":
        """A variable's first value, an alias's target or an ifunc's resolver."""
        constant = self._symbol.initializer
        return self._context.constant(constant) if constant is not None else None

    @property
    def attributes(self) -> Mapping[str, object]:
        """Its own attributes by name. One that has no argument is True."""
        return _attributes(self._symbol.attributes.function)

    @property
    def users(self) -> tuple["Instruction", ...]:
        """The instructions that have it in an operand. This reads every body."""
        return self._context.users(self._symbol.index)

    def __repr__(self) -> str:
        name = text.symbol_text(self._context.module, self._symbol.index)
        return f"<{self.kind.capitalize()} {name}: {self.value_type}>"


@final
class Function(Global):
    """A function. Its body is read and checked when it is first asked for."""

    def __init__(self, context: Context, symbol: ir_module.Global) -> None:
        super().__init__(context, symbol)
        self._body: _Body | None = None

    @property
    def blocks(self) -> tuple["Block", ...]:
        """The blocks in the module's order, the entry first. A declaration has none."""
        return self._load().blocks

    @property
    def parameters(self) -> tuple["Parameter", ...]:
        """The parameters of a definition. `value_type` has the types of a declaration's."""
        return self._load().parameters

    @property
    def result_attributes(self) -> Mapping[str, object]:
        """The attributes of its result."""
        return _attributes(self._symbol.attributes.result)

    @property
    def parameter_attributes(self) -> tuple[Mapping[str, object], ...]:
        """The attributes of each parameter, of a declaration too."""
        positions = range(len(self._symbol.type.members) - 1)
        return tuple([_attributes(self._symbol.attributes.param(position)) for position in positions])

    @property
    def unsupported(self) -> str:
        """The construct, if any, for which the reader keeps it from being compiled."""
        return self._load().function.unsupported

    def _load(self) -> "_Body":
        if self._body is None:
            symbol = self._symbol
            if symbol.defined:
                function = self._context.loader.decode(symbol.index)
            else:
                function = ir_function.Function()
            self._body = _Body(self, self._context, function)
        return self._body

    def __str__(self) -> str:
        if not self._symbol.defined:
            return f"declare {text.symbol_text(self._context.module, self._symbol.index)}: {self.value_type}"
        return text.function_text(self._load().function, self._context.module)


@final
class _Body:
    """One view for each value of a function, so that `is` compares them."""

    def __init__(self, owner: Function, context: Context, function: ir_function.Function) -> None:
        self.owner = owner
        self.context = context
        self._detailed: ir_function.Function | None = None
        self._twins: dict[int, ir.Value] = {}  # by id: the same value in that
        self._users: dict[int, list[Instruction]] | None = None  # by id
        self.function = function
        self.views: list[Value | None] = [None] * function.count
        self.parameters = tuple([Parameter(self, function.values[id]) for id in function.parameters])
        for index, id in enumerate(function.parameters):
            self.views[id] = self.parameters[index]
        self.blocks: tuple[Block, ...] = ()
        self.blocks = tuple([Block(self, index) for index in range(function.graph.block_count)])

    def view(self, id: int) -> Value:
        view = self.views[id]
        if view is None:
            view = self.views[id] = self.context.constant(self.function.values[id].constant)
        return view

    def detailed(self) -> ir_function.Function:
        """Return the same function with its names and locations."""
        if self._detailed is None:
            twin = self.context.loader.detailed().decode(self.function.symbol.index)
            pairs = zip(_own_values(self.function), _own_values(twin), strict=False)
            self._twins, self._detailed = {value.id: other for value, other in pairs}, twin
        return self._detailed

    def twin(self, value: ir.Value) -> ir.Value:
        """Return a parameter or an instruction as `detailed` has it."""
        self.detailed()
        return self._twins.get(value.id, value)

    def name(self, key: int) -> str:
        """Return a name of `detailed`."""
        return decode_name((self.detailed().names or {}).get(key, b""))

    def users(self, value: ir.Value) -> tuple["Instruction", ...]:
        """Return the instructions that have a value as an operand, each once."""
        if self._users is None:
            users: dict[int, list[Instruction]] = {}
            for block in self.blocks:
                for instruction in block.instructions:
                    for id in set(_operand_ids(instruction._value)):
                        users.setdefault(id, []).append(instruction)
            self._users = users
        return tuple(self._users.get(value.id, []))


def _own_values(function: ir_function.Function) -> list[ir.Value]:
    values = [function.values[id] for id in function.parameters]
    for index in range(function.graph.block_count):
        values += function.instructions(function.graph.blocks[index])
    return values


def _operand_ids(value: ir.Value) -> list[int]:
    ids: list[int] = [id for id in (value.a, value.b, value.c) if id != NONE]
    return ids + list(value.args) if len(value.args) else ids


class _Local(Value):
    """What parameters and instructions share."""

    def __init__(self, body: _Body, value: ir.Value) -> None:
        self._body = body
        self._value = value

    @property
    def type(self) -> Type:
        return Type(self._value.type)

    @property
    def name(self) -> str:
        """Its name without the `%`, or an empty string if it has only a number."""
        return self._body.name(self._body.twin(self._value).id)

    @property
    def function(self) -> Function:
        """The function that it is in."""
        return self._body.owner

    @property
    def users(self) -> tuple["Instruction", ...]:
        """The instructions that have it as an operand, in the function's order."""
        return self._body.users(self._value)


@final
class Parameter(_Local):
    """A parameter of a function."""

    @property
    def attributes(self) -> Mapping[str, object]:
        """Its attributes by name."""
        return _attributes(self._body.function.attributes.param(self._value.imm))

    @property
    def index(self) -> int:
        """Its position."""
        return self._value.imm

    def __repr__(self) -> str:
        return f"<Parameter {self.type} %{self._value.id}>"


@final
class Block:
    """A basic block. Iterating gives its instructions."""

    def __init__(self, body: _Body, index: int) -> None:
        self._body = body
        self._index = index
        self._block = body.function.graph.blocks[index]
        instructions = []
        for value in body.function.instructions(self._block):
            instruction = Instruction(body, value)
            body.views[value.id] = instruction
            instructions.append(instruction)
        self._instructions = tuple(instructions)

    @property
    def index(self) -> int:
        """Its position in the function."""
        return self._index

    @property
    def instructions(self) -> tuple["Instruction", ...]:
        """Its instructions, the terminator last."""
        return self._instructions

    @property
    def successors(self) -> tuple["Block", ...]:
        """The terminator's targets. A switch's default is first."""
        return tuple([self._body.blocks[edge.target.number] for edge in self._block.outgoing()])

    @property
    def predecessors(self) -> tuple["Block", ...]:
        """The blocks that may continue in it, each once, in the function's order."""
        sources = {int(edge.source.number) for edge in self._block.incoming()}
        return tuple([self._body.blocks[number] for number in sorted(sources)])

    @property
    def name(self) -> str:
        """Its label, or an empty string if it has only a number."""
        return self._body.name(~self._index)

    @property
    def function(self) -> Function:
        """The function that it is in."""
        return self._body.owner

    @property
    def weights(self) -> tuple[int, ...]:
        """A branch weight for each successor, or none."""
        return tuple(text.branch_weights(self._block))

    def __iter__(self) -> Iterator["Instruction"]:
        return iter(self._instructions)

    def __repr__(self) -> str:
        return f"<Block b{self._index}: {len(self._instructions)} instructions>"


@final
class Instruction(_Local):
    """An instruction. `str` gives its line of the function's text."""

    @property
    def location(self) -> "Location | None":
        """Where in the source it comes from, if the module says."""
        from bitmill.view.metadata import location_of

        return location_of(self._body.detailed(), self._body.twin(self._value).location)

    @property
    def attributes(self) -> Mapping[str, object]:
        """A call's own attributes by name."""
        return _attributes(self._call_attributes().function)

    @property
    def result_attributes(self) -> Mapping[str, object]:
        """Those of a call's result."""
        return _attributes(self._call_attributes().result)

    @property
    def parameter_attributes(self) -> tuple[Mapping[str, object], ...]:
        """Those of each argument of a call."""
        count = len(self._value.args) if self._value.op in (op.CALL, op.INVOKE) else 0
        return tuple([_attributes(self._call_attributes().param(position)) for position in range(count)])

    def _call_attributes(self) -> AttributeList:
        return self._value.attributes if self._value.op in (op.CALL, op.INVOKE) else EMPTY_LIST

    @property
    def opcode(self) -> str:
        """LLVM's name for the operation, or `foreign` for `callbr` and the funclet instructions."""
        return text.opcode_name(self._value.op)

    @property
    def operands(self) -> tuple[Value, ...]:
        """The values that it uses. A call's callee is first, and so is a store's address."""
        return tuple([self._body.view(id) for id in _operand_ids(self._value)])

    @property
    def block(self) -> Block:
        """The block that it is in."""
        return self._body.blocks[self._value.block]

    @property
    def incoming(self) -> tuple[Block, ...]:
        """The block that each operand of a phi comes from."""
        is_phi = self._value.op == op.PHI
        return tuple([self._body.blocks[index] for index in self._value.numbers]) if is_phi else ()

    @property
    def indices(self) -> tuple[int, ...]:
        """The path of an extractvalue or insertvalue, or a shuffle's mask with -1 for undefined."""
        return (
            tuple(self._value.numbers)
            if self._value.op in (op.EXTRACT_VALUE, op.INSERT_VALUE, op.SHUFFLE)
            else ()
        )

    @property
    def predicate(self) -> str | None:
        """The condition of a comparison."""
        is_comparison = self._value.op == op.ICMP or self._value.op == op.FCMP
        return text.predicate_name(self._value.imm) if is_comparison else None

    @property
    def flags(self) -> tuple[str, ...]:
        """Those of its markers that bear on code generation, such as nsw, volatile and tail."""
        return tuple(text.flag_names(self._value.flags))

    @property
    def alignment(self) -> int | None:
        """The alignment of a memory operation, in bytes."""
        return (
            self._value.imm if self._value.op == op.ALLOCA or has(self._value.op, properties.ACCESS) else None
        )

    @property
    def subject_type(self) -> Type | None:
        """What an alloca allocates, what a getelementptr indexes, or a call's function type."""
        has_subject = self._value.op in (op.ALLOCA, op.GEP, op.CALL, op.INVOKE, op.UNSUPPORTED)
        return Type(self._value.subject) if has_subject and self._value.subject is not None else None

    def __str__(self) -> str:
        return text.instruction_text(self._value, self._body.function, self._body.context.module)

    def __repr__(self) -> str:
        return f"<Instruction {self}>"
