"""Run mypyc as far as its IR, leaving out what compiled code would set up and never use.

Compiled code binds calls, classes and constants early, so it looks up few of the names that a module imports. Only
those few are imported: `typing`, for one, is never loaded. Private functions and fields get no entry point for
interpreted callers, and no class can be pickled.
"""

import gc
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from mypy.constant_fold import constant_fold_binary_int_op, constant_fold_unary_op
from mypy.errors import CompileError
from mypy.nodes import (
    AssignmentStmt,
    Expression,
    ImportFrom,
    IntExpr,
    MypyFile,
    OpExpr,
    RefExpr,
    UnaryExpr,
    Var,
)
from mypyc.analysis.dataflow import cleanup_cfg
from mypyc.build import get_mypy_config
from mypyc.codegen.emitmodule import compile_modules_to_ir, parse_and_typecheck
from mypyc.common import TOP_LEVEL_NAME
from mypyc.errors import Errors
from mypyc.ir.module_ir import ModuleIR
from mypyc.ir.ops import CallC, Goto, LoadLiteral, LoadStatic, Op
from mypyc.irbuild.mapper import Mapper
from mypyc.options import CompilerOptions

from buildtools.optimiser import optimise

GROUP = "bitmill.native"
OPTIONS = CompilerOptions(multi_file=True, group_name=GROUP)

_DEFINE = "CPyDict_SetItem"

# A module, names in it, and the names that they are given.
Import = tuple[str, tuple[str, ...], tuple[str, ...]]


@dataclass
class Module:
    """A module's IR, and what the loader does in place of its top-level `from ... import` statements."""

    ir: ModuleIR
    path: str
    requires: list[str] = field(default_factory=list)  # compiled modules to initialise first
    imports: list[Import] = field(default_factory=list)
    hidden: set[str] = field(default_factory=set)  # the names that its classes keep from interpreted code
    integers: dict[str, int] = field(default_factory=dict)  # constants that only interpreted code looks up
    looks_up_functions: bool = False  # its own, as values


def analyse(paths: list[Path], cache: Path) -> dict[str, Module]:
    """Return the modules by name, or exit with mypy's or mypyc's complaints."""
    gc.disable()
    flags = ["--config-file=", "--follow-imports=silent", "--ignore-missing-imports", f"--cache-dir={cache}"]
    sources, _, options = get_mypy_config([*flags, *map(str, paths)], None, OPTIONS, None)
    options.incremental = True  # only the standard library's stubs come from the cache
    try:
        checked = parse_and_typecheck(sources, options, OPTIONS, [(sources, GROUP)])
    except CompileError as error:
        sys.exit("\n".join(error.messages))
    checked.manager.metastore.close()
    statements = {source.module: _take_imports(checked.files[source.module]) for source in sources}
    _fold_constants([checked.files[source.module] for source in sources])
    errors = Errors(options)
    irs = compile_modules_to_ir(checked, Mapper(dict.fromkeys(statements, GROUP)), OPTIONS, errors)
    if errors.num_errors:
        sys.exit("\n".join(errors.new_messages()))

    optimise([function for module in irs.values() for function in module.functions])
    modules = {name: Module(irs[name], checked.files[name].path) for name in sorted(statements)}
    looked_up = _globals_looked_up(irs)
    for name, module in modules.items():
        for statement in statements[name]:
            origins = [statement.id, *(f"{statement.id}.{original}" for original, _ in statement.names)]
            if not _takes_only_literals(statement, checked.files[statement.id]):
                module.requires += [origin for origin in origins if origin in modules]
            aliases = {alias or original: original for original, alias in statement.names}
            if used := tuple(alias for alias in aliases if alias in looked_up[name]):
                originals = tuple(aliases[alias] for alias in used)
                module.imports.append((_quickest_origin(statement.id, originals), originals, used))
        module.looks_up_functions = any(
            function.class_name is None and function.name in looked_up[name]
            for function in module.ir.functions
        )
        _take_declarations(module, looked_up[name])
    _hide_private_names(modules)
    return modules


def _take_imports(tree: MypyFile) -> list[ImportFrom]:
    statements = [statement for statement in tree.defs if isinstance(statement, ImportFrom)]
    for statement in statements:
        statement.is_mypy_only = True
    return statements


def _takes_only_literals(statement: ImportFrom, origin: MypyFile) -> bool:
    """Whether all that a statement imports is folded into the code, so that its module need not be initialised."""
    nodes = [origin.names[name].node if name in origin.names else None for name, _ in statement.names]
    return all(isinstance(node, Var) and isinstance(node.final_value, int | str) for node in nodes)


def _fold_constants(trees: list[MypyFile]) -> None:
    """Evaluate the final integers that are made from those of other modules, which mypy leaves to run time."""
    definitions = {
        target.node: statement.rvalue
        for tree in trees
        for statement in tree.defs
        if isinstance(statement, AssignmentStmt) and statement.is_final_def
        for target in statement.lvalues
        if isinstance(target, RefExpr) and isinstance(target.node, Var)
    }

    def evaluate(expression: Expression) -> object:
        match expression:
            case IntExpr():
                return expression.value
            case RefExpr(node=Var() as constant) if constant in definitions:
                return fold(constant)
            case UnaryExpr() if isinstance(operand := evaluate(expression.expr), int):
                return constant_fold_unary_op(expression.op, operand)
            case OpExpr():
                left, right = evaluate(expression.left), evaluate(expression.right)
                if isinstance(left, int) and isinstance(right, int):
                    return constant_fold_binary_int_op(expression.op, left, right)
        return None

    def fold(constant: Var) -> object:
        if constant.final_value is None and isinstance(value := evaluate(definitions[constant]), int):
            constant.final_value = value
        return constant.final_value

    for constant in definitions:
        fold(constant)


def _quickest_origin(origin: str, names: tuple[str, ...]) -> str:
    """Return the C half of a standard module if the names come from there, such as `_collections` for `deque`."""
    if origin in sys.stdlib_module_names and "." not in origin and find_spec(f"_{origin}"):
        whole, half = import_module(origin), import_module(f"_{origin}")
        if all(getattr(half, name, None) is getattr(whole, name) for name in names):
            return half.__name__
    return origin


def _globals_looked_up(irs: dict[str, ModuleIR]) -> dict[str, set[object]]:
    """Return, for each module, the names that compiled code looks up in it or that it may list in `__all__`."""
    names: dict[str, set[object]] = defaultdict(set)
    for name, module in irs.items():
        for op in _ops(module):
            match op.sources():
                case [_, _, LoadLiteral(value=int())] if getattr(op, "function_name", "") == _DEFINE:
                    pass
                case [LoadStatic(identifier="globals") as scope, LoadLiteral() as key, *_]:
                    names[scope.module_name or name].add(key.value)
        if "__all__" in names[name]:
            names[name] |= _literals(module)
    return names


def _ops(module: ModuleIR) -> list[Op]:
    return [op for function in module.functions for block in function.blocks for op in block.ops]


def _literals(module: ModuleIR) -> set[object]:
    return {op.value for op in _ops(module) if isinstance(op, LoadLiteral)}


def _take_declarations(module: Module, looked_up: set[object]) -> None:
    """Drop from the top level the integers that no compiled code looks up, and `__mypyc_attrs__`, which is for pickling."""
    (top_level,) = [function for function in module.ir.functions if function.name == TOP_LEVEL_NAME]
    dropped: set[Op] = set()
    for block in top_level.blocks:
        for op in block.ops:
            match op.sources():
                case [
                    LoadStatic(identifier="globals") as scope,
                    LoadLiteral() as key,
                    LoadLiteral() as value,
                ] if type(value.value) is int and key.value not in looked_up:
                    module.integers[key.value] = value.value
                    dropped |= {scope, key, value, op}
                case [
                    _,
                    LoadLiteral(value="__mypyc_attrs__") as key,
                    CallC(function_name="PyTuple_Pack") as pack,
                ]:
                    dropped |= {key, pack, op, *pack.args}
    for block in top_level.blocks:
        for op in block.ops:
            if dropped.intersection(op.sources()):
                dropped.add(op)
        if (end := block.terminator) in dropped:  # the test for an error
            block.ops.append(Goto(end.false))
        block.ops = [op for op in block.ops if op not in dropped]
    cleanup_cfg(top_level.blocks)


def _hide_private_names(modules: dict[str, Module]) -> None:
    mentioned = set().union(*(_literals(module.ir) for module in modules.values()))

    def is_private(name: str) -> bool:
        return name.startswith("_") and not name.startswith("__") and name not in mentioned

    for module in modules.values():
        module.hidden = {
            name for record in module.ir.classes for name in record.attributes if is_private(name)
        }
        module.hidden |= {"__getstate__", "__setstate__", "__internal_mypyc_setup"}
        for function in module.ir.functions:
            declaration = function.decl
            if is_private(function.name) and not (declaration.is_prop_getter or declaration.is_prop_setter):
                declaration.internal = True
