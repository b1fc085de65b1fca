"""IR as text for people, in a notation close to LLVM's. Nothing reads it back."""

import struct
from typing import Final

from bitmill.errors import printable
from bitmill.ir import opcodes as op
from bitmill.ir import properties, types
from bitmill.ir.constants import Constant, InlineAssembly
from bitmill.ir.function import Function
from bitmill.ir.graph import Block
from bitmill.ir.module import Module
from bitmill.ir.properties import has
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.support.tables import NONE

# Types and constants nest deeply and share parts, so only this much of one is shown.
_DEPTH: Final = 4
_WIDTH: Final = 16
_DATA_BYTES: Final = 64

_LLVM_NAMES: Final = {
    op.GEP: "getelementptr",
    op.EXTRACT_VALUE: "extractvalue",
    op.INSERT_VALUE: "insertvalue",
    op.EXTRACT_ELEMENT: "extractelement",
    op.INSERT_ELEMENT: "insertelement",
    op.SHUFFLE: "shufflevector",
    op.ATOMIC_RMW: "atomicrmw",
    op.LANDING_PAD: "landingpad",
    op.RETURN: "ret",
    op.JUMP: "br",
    op.BRANCH: "br",
    op.INDIRECT_BRANCH: "indirectbr",
    op.UNSUPPORTED: "foreign",
}
_INTEGER_PREDICATES: Final = "eq ne ugt uge ult ule sgt sge slt sle"
_FLOAT_PREDICATES: Final = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"
_FLAGS: Final = "nuw nsw exact disjoint nneg volatile tail musttail cleanup singlethread"
_ORDER_AND_MATH_FLAGS: Final = "acquire release seq_cst atomic nnan reassoc nontemporal"
_FLOAT_FORMATS: Final = {b"half": "<e", b"float": "<f", b"double": "<d"}
_names: Final[dict[int, str]] = {}


def opcode_name(opcode: int) -> str:
    """Return LLVM's name for an opcode, or ours for one that LLVM lacks."""
    if not _names:
        for name, number in vars(op).items():  # the opcodes come first in their module
            if name.isupper() and isinstance(number, int):
                _names.setdefault(number, name.lower())
        _names.update(_LLVM_NAMES)
    return _names[opcode]


def predicate_name(predicate: int) -> str:
    """Return LLVM's name for the predicate of a comparison."""
    if predicate >= op.EQ:
        return _INTEGER_PREDICATES.split()[predicate - op.EQ]
    return _FLOAT_PREDICATES.split()[predicate]


def flag_names(flags: int) -> list[str]:
    """Return the names of the flags that are set."""
    names = f"{_FLAGS} {_ORDER_AND_MATH_FLAGS}".split()
    return [name for bit, name in enumerate(names) if flags >> bit & 1]


def type_text(type: Type, depth: int = _DEPTH) -> str:
    """Return a type as LLVM writes it."""
    if type.kind == types.INTEGER_KIND:
        return f"i{type.bits}"
    if type.kind == types.VECTOR_KIND:
        return f"<{'vscale x ' if type.name else ''}{type.count} x {type_text(type.element)}>"
    if type.name:
        return ("%" if type.kind == types.STRUCT_KIND else "") + printable(type.name)
    if type.kind == types.POINTER_KIND or type.kind == types.OPAQUE_KIND:
        return "ptr" if type.kind == types.POINTER_KIND else "opaque"
    if depth == 0:
        return "..."
    members = _shortened([type_text(member, depth - 1) for member in type.members[: _WIDTH + 1]])
    if type.kind == types.ARRAY_KIND:
        return f"[{type.count} x {members[0]}]"
    if type.kind == types.FUNCTION_KIND:
        return f"{members[0]} ({', '.join(members[1:] + ['...'] * int(type.variadic))})"
    fields = f"{{ {', '.join(members)} }}" if members else "{}"
    return f"<{fields}>" if type.packed else fields


def constant_text(constant: Constant, module: Module, depth: int = _DEPTH) -> str:
    """Return a constant without its type."""
    if isinstance(constant, InlineAssembly):
        return f'asm "{printable(constant.template)}", "{printable(constant.constraints)}"'
    if constant.op == op.INTEGER:
        return "null" if constant.type.kind == types.POINTER_KIND and constant.imm == 0 else str(constant.imm)
    if constant.op == op.BITS:
        return _bits_text(constant)
    if constant.op == op.SYMBOL:
        return symbol_text(module, constant.aux) + (f"{constant.imm:+d}" if constant.imm != 0 else "")
    if constant.op == op.BLOCK_ADDRESS:
        return f"blockaddress({symbol_text(module, constant.aux)}, b{constant.imm})"
    if constant.op == op.TABLE:
        return f"table {constant.data.hex()}"
    if constant.op == op.RUNTIME_SYMBOL or constant.op == op.METADATA:
        return ("@" if constant.op == op.RUNTIME_SYMBOL else "!") + printable(constant.data)
    if constant.op == op.ZERO or constant.op == op.UNDEFINED:
        return "zeroinitializer" if constant.op == op.ZERO else "undef"
    if depth == 0:
        return "..."
    parts = _shortened([constant_text(part, module, depth - 1) for part in constant.parts[: _WIDTH + 1]])
    if constant.op == op.AGGREGATE:
        return f"[{', '.join(parts)}]"
    return f"{opcode_name(constant.aux)} ({', '.join(parts)})"


def symbol_text(module: Module, index: int) -> str:
    """Return a global's name, or its index if it has none."""
    return "@" + (printable(module.globals[index].name) or str(index))


def operand_text(id: int, function: Function, module: Module) -> str:
    """Return how an instruction refers to a value."""
    value = function.values[id]
    if not value.is_constant():
        return f"%{id}"
    constant = value.constant
    if value.op in (op.INTEGER, op.SYMBOL, op.UNDEFINED):  # a pass may have made it without one
        constant = Constant(value.op, value.type, value.imm)
        constant.aux = value.aux
    return constant_text(constant, module)


def branch_weights(block: Block) -> list[int]:
    """Return the weight that the profile gives each edge out of a block, or none."""
    return [int(edge.weight - 1.0) for edge in block.outgoing()] if block.is_profiled else []


def instruction_text(value: Value, function: Function, module: Module) -> str:
    """Return one instruction. Unless the function is raw, its source line follows."""
    words = [opcode_name(value.op), *flag_names(value.flags)]
    if value.op == op.ICMP or value.op == op.FCMP:
        words.append(predicate_name(value.imm))
    results = [int(value.id)] if value.type is not types.VOID else []
    if value.has_results():
        results += list(value.results)
    if results:
        words.append(", ".join([type_text(function.values[result].type) for result in results]))
        words.insert(0, ", ".join([f"%{result}" for result in results]) + " =")
    operands = _operand_texts(value, function, module) + _details(value)
    block = function.graph.blocks[value.block]
    if value.id == block.last:
        operands += [f"b{edge.target.number}" for edge in block.outgoing()]
        if block.is_profiled and not block.frequency:  # estimating frequencies uses the weights up
            operands.append(f"weights {branch_weights(block)}")
    text = " ".join([*words, ", ".join(operands)]).rstrip()
    is_located = value.location != NONE and not function.is_raw
    return f"{text}  ; line {function.locations[value.location]}" if is_located else text


def function_text(function: Function, module: Module) -> str:
    """Return a function's reachable blocks, one instruction a line."""
    parameters = ", ".join([f"{type_text(function.values[id].type)} %{id}" for id in function.parameters])
    lines = [f"define {symbol_text(module, function.symbol.index)}({parameters}) {{"]
    for block in function.graph.blocks[: function.graph.block_count]:
        if block.rank != NONE:
            lines.append(f"b{block.number}:" + (f"  ; x{block.frequency:.3g}" if block.frequency else ""))
            for value in function.instructions(block):
                lines.append("  " + instruction_text(value, function, module))
    return "\n".join([*lines, "}"])


def _operand_texts(value: Value, function: Function, module: Module) -> list[str]:
    if value.op == op.PHI:
        return [
            f"[{operand_text(id, function, module)}, b{source}]" for id, source in _inputs(value, function)
        ]
    fixed = [operand_text(id, function, module) for id in (value.a, value.b, value.c) if id != NONE]
    further = [operand_text(id, function, module) for id in value.args]
    if value.op in (op.CALL, op.INVOKE) or (value.op == op.UNSUPPORTED and value.subject is not None):
        return [f"{fixed[0]}({', '.join(further)})"]
    has_numbers = value.op in (op.EXTRACT_VALUE, op.INSERT_VALUE, op.SHUFFLE, op.JUMP_TABLE)
    return fixed + further + ([str(list(value.numbers))] if has_numbers else [])


def _inputs(phi: Value, function: Function) -> list[tuple[int, int]]:
    """Return each input of a phi with the block that it comes from."""
    if function.is_raw:
        return [(int(phi.args[index]), int(phi.numbers[index])) for index in range(len(phi.args))]
    edges = function.graph.blocks[phi.block].incoming()
    ways = sorted({(int(edge.port), int(edge.source.number)) for edge in edges if edge.source.rank != NONE})
    return [(int(phi.args[port]), source) for port, source in ways]


def _details(value: Value) -> list[str]:
    details = []
    if value.op in (op.ALLOCA, op.GEP) and value.subject is not None:
        details.append(f"of {type_text(value.subject)}")
    if value.aux != 0:
        details.append(f"{'scale' if value.op == op.ADDRESS else 'aux'} {value.aux}")
    if value.op == op.BIT_TEST:
        details.append(f"of {int(value.imm) % (1 << 64):#b}")
    elif value.imm != 0 and value.op != op.ICMP and value.op != op.FCMP:
        details.append(
            f"{'align' if value.op == op.ALLOCA or has(value.op, properties.ACCESS) else 'imm'} {value.imm}"
        )
    return details


def _bits_text(constant: Constant) -> str:
    type, data = constant.type, constant.data
    if type.kind == types.FLOAT_KIND and type.name in _FLOAT_FORMATS:
        return repr(struct.unpack_from(_FLOAT_FORMATS[type.name], data)[0])
    if type.kind == types.INTEGER_KIND or type.kind == types.FLOAT_KIND:
        return hex(int.from_bytes(data, "little"))
    more = "..." if len(data) > _DATA_BYTES else ""
    if type.kind == types.ARRAY_KIND and type.element is types.I8:
        return f'c"{printable(data[:_DATA_BYTES])}"{more}'
    return f"bytes({data[:_DATA_BYTES].hex(' ', -max(type.element.size, 1))}{more})"


def _shortened(texts: list[str]) -> list[str]:
    return texts if len(texts) <= _WIDTH else [*texts[:_WIDTH], "..."]
