"""Whole C, C++, Rust and Zig programs run through `bitmill run`, from a file and from a URL."""

import pytest

from tests.suites import SUITES
from tests.suites.case import expected
from tests.support.programs import PROGRAMS
from tests.support.samples import command
from tests.support.server import Reply, serving
from tests.support.targets import HOST


@pytest.mark.parametrize("name", ["lua-O2", "sqlite-O0", "cpp-O2", "rust-O2", "zig-O2"])
def test_output_is_that_of_llvms_build(name, tmp_path):
    (subject,) = [case.subject() for case in SUITES["programs"](HOST) if case.name == name]
    wanted = expected(HOST, subject)
    assert wanted.status == 0
    program, variant = name.split("-")
    module = PROGRAMS[program].whole(HOST, variant)
    with serving(Reply(data=module.read_bytes())) as server:
        for source in (module, server.url):
            done = command("run", source, "--", *subject.arguments, cwd=tmp_path)
            assert (done.returncode, done.stdout.decode()) == (0, wanted.stdout), done.stderr
