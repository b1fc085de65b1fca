"""Make what only interpreted code needs when it first asks: a module's functions and integers, and a class's members.

Compiled code uses none of these, and there are thousands. As mypyc writes them, each costs start-up an object, and its
row in a table costs the dynamic loader three relocations. So the tables become functions, which `entries.c` calls.
"""

import re

from buildtools.frontend import Module

_TABLE = re.compile(r"(?ms)^static Py(?:Method|GetSet)Def (\w+)\[\] = \{\n(.*?)^\};")
_ROW = re.compile(r'(?ms)^    \{("(\w+)",\s+\((getter|PyCFunction)\).*?)\},$')
_TABLE_OF_CLASS = re.compile(r"(\.tp_getset|\.tp_methods) = ")
_PARSER = re.compile(
    r'static const char \* const kwlist\[\] = \{(.*?)0\};\n *static CPyArg_Parser parser = \{(".*"), kwlist, 0\};'
)


def defer_entries(code: str, module: Module) -> tuple[str, str]:
    """Return a module's C without tables of entry points, and the name of the function that adds its own."""
    # mypyc lists the internal functions, though they have no entry.
    hidden = module.hidden | {function.name for function in module.ir.functions if function.internal}
    opener = re.search(r"static PyMethodDef (\w+module_methods)\[\]", code)[1]

    def as_function(table: re.Match[str]) -> str:
        rows = [row for row in _ROW.finditer(table[2]) if row[2] not in hidden]
        calls = [f"add_{'field' if row[3] == 'getter' else 'function'}(owner, {row[1]});" for row in rows]
        if table[1] == opener:
            calls += [f'add_integer(owner, "{name}", "{value}");' for name, value in module.integers.items()]
        # Python finds special methods without asking the object.
        is_urgent = any(row[2].startswith("__") and row[2] != "__init__" for row in rows)
        body = "\n".join(["if (owner) {", *calls, "}", f"return {int(is_urgent)};"])
        return f"static bool {table[1]}(PyObject *owner) {{\n{body}\n}}"

    code = _TABLE.sub(as_function, code).replace(f"    {opener},\n", "    NULL,\n")
    code = _TABLE_OF_CLASS.sub(r"\1 = (void *)", code)
    return _PARSER.sub(_parser_filled_at_first_call, code), opener


def _parser_filled_at_first_call(parser: re.Match[str]) -> str:
    names = parser[1].split(", ")[:-1]
    stores = "".join(f"kwlist[{index}] = {name}; " for index, name in enumerate(names))
    return (
        f"static const char *kwlist[{len(names) + 1}]; static CPyArg_Parser parser;\n"
        f"    if (!parser.format) {{ {stores}parser.keywords = kwlist; parser.format = {parser[2]}; }}"
    )
