"""A sink hears of each function once and gets the same code, whoever compiles it."""

import os
import signal
from contextlib import closing
from pathlib import Path

import pytest

import bitmill
from bitmill.elf.relocatable import write_object
from bitmill.pipeline.compilation import Compilation
from bitmill.pipeline.options import Options
from bitmill.pipeline.sinks import CodeSink, ImageSink
from bitmill.pipeline.store import BodyStore
from tests.support.samples import many_functions

COUNT = 150


class Recorder(CodeSink):
    def __init__(self):
        self.heard = []

    def start(self, module):
        self.module = module

    def add(self, function):
        self.heard.append((self.module.globals[function.symbol].name, function.code.data))

    def refuse(self, function, error):
        self.heard.append((self.module.globals[function].name, error))


def started(data, sink, jobs):
    compilation = Compilation(BodyStore(), sink, Options(), jobs)
    compilation.store.feed(data)
    compilation.store.end_input()
    return closing(compilation)


def work_off(compilation):
    while (worked := compilation.work()) or compilation.awaits_workers():
        if not worked:
            compilation.wait(None)


def everything(data, jobs=1):
    with started(data, sink := Recorder(), jobs) as compilation:
        work_off(compilation)
    return sink.heard


def children():
    return set(Path(f"/proc/self/task/{os.getpid()}/children").read_text().split())


@pytest.mark.parametrize("jobs", [1, 2, 3])
def test_workers_change_nothing(jobs):
    data = many_functions(COUNT).read_bytes()
    expected, recorder, image = everything(data), Recorder(), ImageSink(Options().output)
    for sink in (recorder, image):
        with started(data, sink, jobs) as compilation:
            work_off(compilation)
    assert sorted(recorder.heard) == sorted(expected)
    assert b"".join(write_object(image.finish())) == bitmill.compile(data)


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_refusal_reaches_the_sink_and_spares_its_neighbours(host_build, jobs):
    refused = "call void (...) @llvm.localescape()"
    functions = [f"define void @f{n}() {{ {refused * (n % 100 == 0)}\n ret void }}" for n in range(900)]
    module = host_build.bitcode("\n".join(["declare void @llvm.localescape(...)", *functions]), language="ll")
    heard = everything(module.read_bytes(), jobs)
    assert len(heard) == len(dict(heard)) == 900
    refusals = {name for name, outcome in heard if isinstance(outcome, bitmill.UnsupportedError)}
    assert refusals == {b"f%d" % n for n in range(0, 900, 100)}


def test_the_parent_takes_over_what_a_slow_worker_has_not_begun():
    data, before = many_functions(6 * COUNT).read_bytes(), children()
    with started(data, sink := Recorder(), 2) as compilation:
        compilation.work()
        (worker,) = map(int, children() - before)
        os.kill(worker, signal.SIGSTOP)
        while compilation.work():
            pass
        assert compilation.store.backlog < 20_000
        os.kill(worker, signal.SIGCONT)
        work_off(compilation)
    assert sorted(sink.heard) == sorted(everything(data))


def test_two_faults_in_a_file_give_one_error_however_it_is_read(host_build):
    filler = "".join(
        f"define i64 @f{n}(i64 %x) {{ %y = mul i64 %x, {n}\n ret i64 %y }}\n" for n in range(9000)
    )
    refused = "define void @first() { call void (...) @llvm.localescape()\n ret void }\n"
    text = f"declare void @llvm.localescape(...)\n{refused}{filler}"
    data = bytearray(host_build.bitcode(text, language="ll").read_bytes())
    damaged = data[: len(data) // 2] + bytes(100) + data[len(data) // 2 + 100 :]
    cases = [
        (damaged, None, "near byte"),
        (data + b"junk" * 9, None, "function first"),
        (data, "0" * 64, "function first"),
    ]
    for source, sha256, message in cases:
        for jobs in (1, 2):
            with pytest.raises(bitmill.Error, match=message) as pulled:
                bitmill.compile(source, jobs=jobs, sha256=sha256)
            with (
                pytest.raises(bitmill.Error, match=message) as fed,
                bitmill.Compiler(jobs=jobs, sha256=sha256) as compiler,
            ):
                compiler.feed(source)
                compiler.finish()
            assert str(pulled.value).endswith(str(fed.value))
