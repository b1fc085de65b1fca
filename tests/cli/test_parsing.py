"""The quick reading of a command line never differs from argparse's."""

import importlib
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitmill.cli.arguments import Arguments
from bitmill.cli.main import COMMANDS
from bitmill.cli.parsing import parse_plain
from bitmill.cli.usage import command_parser, parse_fully
from tests.support.samples import command

FIELDS = [name for name in dir(Arguments()) if not name.startswith("_")]
VALUES = ["a.bc", "-", "", "2", "0", "-1", "whole", "time", "a=b", "=", "--", "-h", "a b", "-a b", "A" * 64]


def parameters(name):
    return importlib.import_module(f"bitmill.cli.{name}").COMMAND.parameters


def fields(arguments):
    return {name: getattr(arguments, name) for name in FIELDS}


def by_argparse(name, words):
    parser = command_parser(name, COMMANDS[name], importlib.import_module(f"bitmill.cli.{name}").COMMAND)
    return fields(parse_fully(parser, words))


@pytest.mark.parametrize("name", COMMANDS)
@settings(max_examples=400, derandomize=True, deadline=None)
@given(data=st.data())
def test_what_is_accepted_means_what_it_does_to_argparse(name, data):
    flags = st.sampled_from([parameter.flag for parameter in parameters(name)])
    forms = st.sampled_from(["{0}", "{0}\0{1}", "{0}={1}", "{0}{1}"])
    extra = data.draw(st.lists(st.builds(str.format, forms, flags, st.sampled_from(VALUES)), max_size=3))
    needed = [f"{each.flag}\0x".lstrip("\0") for each in parameters(name) if each.required]
    words = "\0".join(data.draw(st.permutations(needed + extra))).split("\0")
    if (arguments := parse_plain(parameters(name), words)) is not None:
        assert fields(arguments) == by_argparse(name, words)


@pytest.mark.parametrize(
    "line",
    [
        "compile a.bc -o a.o",
        "compile -o - - -j1 --verify",
        "compile a.bc -oa.so --shared -lm -l z -j 2 --shrink-wrap=none --trace time",
        "run a.bc",
        "compile a.bc -o a.o b.bc c.a",
        "pack a.bc --strip -o a.mill",
    ],
)
def test_usual_lines_need_no_argparse(line):
    name, *words = shlex.split(line)
    assert fields(parse_plain(parameters(name), words)) == by_argparse(name, words)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compile a.bc", "required: -o"),
        ("compile a.bc -o", "expected one argument"),
        ("compile a.bc -o a.o -x", "unrecognized arguments: -x"),
        ("compile a.bc -o a.o -filetype=asm", "-filetype=asm is not supported: only obj is"),
        ("compile a.bc -o a.o -j0", "-j: must be a positive number"),
        ("compile a.bc -o a.o --trace tim", "--trace: trace must name time"),
        ("compile a.bc -o a.o --shrink-wrap all", "invalid choice: 'all'"),
        ("compile a.bc -o a.o -lm", "-l needs --shared"),
    ],
)
def test_a_mistake_gets_the_usage_and_its_cause(line, cause):
    done = command(*line.split())
    assert done.returncode == 2 and done.stderr.startswith(b"usage: bitmill compile")
    assert cause in done.stderr.decode().splitlines()[-1]
