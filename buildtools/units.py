"""Turn mypyc's IR into C translation units: one for each folder, and one for the loader.

A unit declares only what it mentions, and each module numbers its own literals and temporaries. So a unit's text
changes only when its code does, and a module's literals are made only if it is imported.
"""

import ast
import re
from collections import defaultdict
from pathlib import Path

from mypyc.build import include_dir
from mypyc.codegen.emit import HeaderDeclaration
from mypyc.codegen.emitmodule import GroupGenerator, collect_header_dependencies, collect_source_dependencies
from mypyc.common import RUNTIME_C_FILES
from mypyc.namegen import NameGenerator, exported_name

from buildtools.entries import defer_entries
from buildtools.frontend import GROUP, OPTIONS, Module

HERE = Path(__file__).parent
INCLUDES = [Path(include_dir(), folder) for folder in ("", "strings", "time", "vecs")]

_IDENTIFIER = re.compile(r"\b(?:CPy|tuple_T|bitmill_)\w+")
# Python's "trashcan" writes to the collector's header, and mypyc uses it even for the classes that have none.
_UNTRACKED_RELEASE = re.compile(r"(\{\n) *CPy_TRASHCAN_BEGIN.*\n(.*\n.*\n) *CPy_TRASHCAN_END.*\n")
_LOWEST = ("bitmill.support.bits", "lowest")
_LITERAL_KINDS = ("Str", "Bytes", "Int", "Float", "Complex", "Tuple", "FrozenSet")
_LITERAL_TABLES = ("CPyStatics", *(f"CPyLit_{kind}" for kind in _LITERAL_KINDS))

Declarations = dict[str, HeaderDeclaration]


def translation_units(modules: dict[str, Module]) -> dict[str, str]:
    """Return the text of each unit by its name."""
    irs = {name: module.ir for name, module in modules.items()}
    names = NameGenerator([list(modules)])
    paths = {name: module.path for name, module in modules.items()}
    group_of: dict[str, str | None] = dict.fromkeys(modules, GROUP)
    declarations: Declarations = {}
    folders: dict[str, str] = defaultdict(str)
    for name, module in modules.items():
        generator = GroupGenerator({name: module.ir}, paths, GROUP, group_of, names, OPTIONS)
        folder = ".".join(Path(module.path).parent.parts[1:])
        folders[folder] += _module_text(name, module, generator)
        _narrow_fields(module, generator)
        declarations |= generator.context.declarations
        declarations[f"bitmill_{exported_name(name)}"] = HeaderDeclaration(
            f"Module bitmill_{exported_name(name)};"
        )

    headers = ["Python.h", "CPy.h", *sorted(collect_header_dependencies(irs, internal=True))]
    prelude = _included(headers) + (HERE / "loader.h").read_text()
    folders["loader"] = _loader_text(modules, declarations)
    units = {name: prelude + _declared(text, declarations, set()) + text for name, text in folders.items()}
    extras = sorted(source.path for source in collect_source_dependencies(irs))
    return units | {"runtime": _included([*RUNTIME_C_FILES, *extras])}


def _module_text(name: str, module: Module, generator: GroupGenerator) -> str:
    """Return a module's code, its variables, and the `Module` that describes it to the loader."""
    literals, declarations = generator.context.literals, generator.context.declarations
    imports = tuple(module.imports)
    literals.record_literal(imports)
    code = generator.generate_c_for_modules()[0][1]
    code = re.sub(r"(?m)^#include .*\n", "", code)
    code, opener = defer_entries(code, module)
    code = _UNTRACKED_RELEASE.sub(r"\1\2", code)
    code = code.replace(f"= CPyDef_{generator.names.private_name(*_LOWEST)}(", "= lowest_bit(")

    symbol = exported_name(name)
    tables = "".join(f"static {_definition(declarations.pop(table))}" for table in _LITERAL_TABLES)
    variables = [entry for key, entry in declarations.items() if _is_variable(entry) and not _is_shared(key)]
    package = name.rpartition(".")[0]
    parent = "NULL" if package == "bitmill" else f"&bitmill_{exported_name(package)}"
    is_package = int(module.path.endswith("__init__.py"))
    descriptor = f"""
        static Module *const requires_{symbol}[] = {{{_addresses(module.requires)} NULL}};
        Module bitmill_{symbol} = {{
            "{name}", {is_package}, {parent}, requires_{symbol}, {literals.literal_index(imports)},
            CPyInitOnly_{symbol}, CPyExec_{symbol}, {opener}, {int(module.looks_up_functions)},
            &CPyModule_{symbol}, {", ".join(_LITERAL_TABLES)}
        }};
    """
    text = tables + "".join(map(_definition, variables)) + code + descriptor
    return re.sub(rf"\b({'|'.join(_LITERAL_TABLES)})\b", rf"\1_{symbol}", text)


def _narrow_fields(module: Module, generator: GroupGenerator) -> None:
    """Give 32 bits to each field that is declared `Narrow`."""
    for definition in ast.parse(Path(module.path).read_text()).body:
        narrow = {
            f"int64_t _{node.target.attr};": f"int32_t _{node.target.attr};"
            for node in ast.walk(definition)
            if isinstance(node, ast.AnnAssign) and "Narrow" in ast.unparse(node.annotation)
        }
        if narrow:
            (record,) = [found for found in module.ir.classes if found.name == definition.name]
            assert record.is_final_class and len(record.mro) == 1, f"{record.name} must stand alone"
            lines = generator.context.declarations[record.struct_name(generator.names)].decl
            lines[:] = [narrow.get(line, line) for line in lines]


def _loader_text(modules: dict[str, Module], declarations: Declarations) -> str:
    shared = [key for key in sorted(declarations) if _is_shared(key)]
    caches = [key for key in shared if declarations[key].decl[0].startswith("CPyModuleCache")]
    return (
        "".join(_definition(declarations[key]) for key in shared)
        + f"static CPyModuleCache *const caches[] = {{{', '.join(f'&{key}' for key in caches)}}};\n"
        + f"static Module *const modules[] = {{{_addresses(sorted(modules))}}};\n"
        + (HERE / "entries.c").read_text()
        + (HERE / "loader.c").read_text()
    )


def _declared(text: str, declarations: Declarations, done: set[str]) -> str:
    """Return the declarations that some C needs, each after those that it needs in turn."""
    result = []
    for key in dict.fromkeys(_IDENTIFIER.findall(text)):
        if key in declarations and key not in done:
            done.add(key)
            lines = "\n".join(declarations[key].decl) + "\n"
            result += [
                _declared(lines, declarations, done),
                "" if declarations[key].is_type else "extern ",
                lines,
            ]
    return "".join(result)


def _is_variable(declaration: HeaderDeclaration) -> bool:
    return not declaration.is_type and "(" not in declaration.decl[0]


def _is_shared(key: str) -> bool:
    """Whether every module that mentions a variable declares it: mypyc's records of what has been imported."""
    return key.startswith(("CPyModule", "CPyImportState"))


def _definition(declaration: HeaderDeclaration) -> str:
    return "\n".join(declaration.defn or declaration.decl) + "\n"


def _addresses(names: list[str]) -> str:
    return "".join(f"&bitmill_{exported_name(name)}, " for name in names)


def _included(files: list[str]) -> str:
    return "".join(f"#include <{file}>\n" for file in files)
