"""Each recipe in the manual builds a small project through bitmill, word for word."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.tools import ROOT

RECIPES = dict(re.findall(r"(?ms)^### (\w+)\n\n```sh\n(.*?)^```", (ROOT / "docs" / "builds.md").read_text()))
C_FILES = {
    "main.c": '#include <stdio.h>\nint answer(void); int main(void) { printf("%d\\n", answer()); }',
    "answer.c": "int answer(void) { return 42; }",
}
MAKEFILE = "app: main.o libanswer.a\n\t$(CC) $(LDFLAGS) main.o -L. -lanswer -o $@\nlibanswer.a: answer.o\n\t$(AR) rc $@ $^\n"
EXTENSION = """
    #include <Python.h>
    int answer(void);
    static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "app"};
    PyMODINIT_FUNC PyInit_app(void) { printf("%d\\n", answer()); return PyModule_Create(&definition); }"""
PROJECTS = {  # files, what prepares them, and what then prints the answer
    "Make": (C_FILES | {"Makefile": MAKEFILE}, "true", "./app"),
    "CMake": (
        C_FILES
        | {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(app C)\n"
            "add_library(answer SHARED answer.c)\nadd_executable(app main.c)\ntarget_link_libraries(app answer)"
        },
        "true",
        "out/app",
    ),
    "Autotools": (
        C_FILES
        | {
            "configure.ac": "AC_INIT(app, 1)\nAM_INIT_AUTOMAKE(foreign)\nLT_INIT(disable-static)\n"
            "AC_CHECK_FUNC(no_such_function, [exit 1])\nAC_CHECK_FUNC(puts, [], [exit 1])\n"
            "AC_CONFIG_FILES(Makefile)\nAC_OUTPUT\n",
            "Makefile.am": "lib_LTLIBRARIES = libanswer.la\nlibanswer_la_SOURCES = answer.c\n"
            "libanswer_la_LDFLAGS = -export-symbols-regex answer\n"
            "bin_PROGRAMS = app\napp_SOURCES = main.c\napp_LDADD = libanswer.la\n",
        },
        "autoreconf --install",
        "./app",
    ),
    "setuptools": (
        C_FILES
        | {
            "app.c": EXTENSION,
            "setup.py": "from setuptools import *\nsetup(ext_modules=[Extension('app', ['app.c', 'answer.c'])])",
        },
        "true",
        "python -c 'import app'",
    ),
    "Cargo": (
        {
            "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[workspace]',
            "src/lib.rs": "pub fn answer() -> i32 { std::panic::catch_unwind(|| None.unwrap()).unwrap_or(42) }",
            "src/main.rs": 'fn main() { println!("{}", app::answer()); }',
        },
        "true",
        "target/debug/app",
    ),
}


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_builds_its_project(name, commands, monkeypatch):
    files, prepare, run = PROJECTS[name]
    for path, text in files.items():
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(text)
    monkeypatch.setenv("PATH", f"{commands}:{Path(sys.executable).parent}:{os.environ['PATH']}")
    subprocess.run(["sh", "-ec", f"{prepare}\n{RECIPES[name]}"], check=True)
    assert subprocess.check_output(run, shell=True) == b"42\n"
    objects = [path.read_bytes() for path in Path("cache").glob("code-*/*")]
    assert len([code for code in objects if b"answer" in code]) >= 2


def test_every_project_has_a_recipe():
    assert RECIPES.keys() == PROJECTS.keys()
