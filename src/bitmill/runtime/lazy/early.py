"""Decide what cannot wait for its first call: some functions, and some whole modules."""

from typing import Final

from bitmill.codegen.binding import is_emitted
from bitmill.codegen.emit.compiled import BLOCK_NAME, RUNTIME_NAME, CompiledFunction
from bitmill.elf.builder import ImageBuilder
from bitmill.elf.machine import Machine
from bitmill.ir import attributes, types
from bitmill.ir import module as ir
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.module import Global, Module
from bitmill.runtime.linked import SANITISER_CALLS

# Names that stand for what only all the code together settles: the contents of a section that any function's assembly
# may add to, the data that a sanitiser reads before a function's entry, and whether the stack is executable.
_WHOLE_PROGRAM: Final = (b"__start_", b"__stop_", b"llvm.ubsantrap", b"llvm.init.trampoline")
_OWN_FILE: Final = b"/proc/self/exe"
_EXECUTES: Final = (b"exec", b"fexec", b"posix_spawn")
_OWN_ENTRY: Final = attributes.NAKED | attributes.INSTRUMENTED | attributes.PROFILED


def can_start_early(module: Module, machine: Machine) -> bool:
    """Whether a module does the same if it is linked before its functions are compiled.

    Stubs have no landing pads for branch protection. Module-level assembly may define macros for that of any function.
    """
    if any(module.flags.get(flag) for flag in machine.protections):
        return False
    lines = [line.split() for line in module.assembly.splitlines()]
    if any(words and (len(words) != 2 or words[0] != b".globl" or b";" in words[1]) for words in lines):
        return False
    for value in module.globals:
        if not value.defined and (
            value.name.startswith(_WHOLE_PROGRAM) or value.name.startswith(SANITISER_CALLS)
        ):
            return False
        aliased = value.initializer if value.kind == ir.ALIAS else None
        if (
            aliased is not None
            and value.type.kind == types.FUNCTION_KIND
            and (aliased.op != op.SYMBOL or aliased.imm)
        ):
            return False
    return True


def may_execute_itself(builder: ImageBuilder) -> bool:
    """Whether a program seems to start its own file anew, which has no server and holds addresses of the first run."""
    if not any(not value.defined and value.name.startswith(_EXECUTES) for value in builder.module.globals):
        return False
    return any(_OWN_FILE in section.data.getvalue() for section in builder.image.sections)


def early_functions(builder: ImageBuilder) -> list[int]:
    """Return the functions whose code must be at their address, or at a place that an initialiser holds."""
    found = [value.index for value in defined_functions(builder.module) if needs_own_address(value)]
    return [*found, *labelled_functions(builder.data.expressions())]


def defined_functions(module: Module) -> list[Global]:
    """Return the functions that have code."""
    return [value for value in module.globals if value.kind == ir.FUNCTION and is_emitted(value)]


def needs_own_address(function: Global) -> bool:
    """Whether a stub cannot stand for a function."""
    return len(function.section) > 0 or function.attributes.function.flags & _OWN_ENTRY != 0


def block_owners(function: CompiledFunction) -> list[int]:
    """Return the other functions whose blocks some code takes the addresses of."""
    names = [name for name in function.texts(RUNTIME_NAME) if name.startswith(BLOCK_NAME)]
    return [int(name.removeprefix(BLOCK_NAME).split()[0]) for name in names]


def labelled_functions(constants: list[Constant]) -> list[int]:
    """Return the functions whose blocks some constants hold the addresses of."""
    found: dict[int, None] = {}
    work, seen = constants.copy(), set(constants)
    while work:
        constant = work.pop()
        if constant.op == op.BLOCK_ADDRESS:
            found[constant.aux] = None
        for part in constant.parts:
            if part not in seen:
                seen.add(part)
                work.append(part)
    return list(found)
