"""Folders import one way, and no files import each other in a circle, not even lazily or for their types."""

import ast
import graphlib
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "src" / "bitmill"
FILES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(name):
    found = set()
    for node in ast.walk(ast.parse(FILES[name].read_text())):
        if isinstance(node, ast.ImportFrom):
            members = [f"{node.module}.{alias.name}" for alias in node.names]
            found |= {member if member in FILES else node.module for member in members}
        elif isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
    return found & FILES.keys()


IMPORTS = {name: imported_by(name) for name in FILES}
IMPORTS["bitmill"] = set()  # Python imports it before any part, and it only names what it offers


def test_no_files_import_each_other_in_a_circle():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(FILES)


def test_a_folder_imports_only_from_those_that_the_architecture_lists_before_it():
    table = (ROOT / "docs" / "architecture.md").read_text().split("\n## ")[1]
    folders = [name for row in re.findall(r"(?m)^\| `[^|]*", table) for name in re.findall(r"`(\w+)/`", row)]
    assert set(folders) == {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    place = {name: folders.index(name.split(".")[1]) for name in FILES if FILES[name].parent != PACKAGE}
    assert [
        (name, other) for name in place for other in IMPORTS[name] if place.get(other, 0) > place[name]
    ] == []
