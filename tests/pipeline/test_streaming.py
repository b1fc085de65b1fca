"""However the bytes arrive and whoever compiles them, the object is the same."""

import errno
import gc
import hashlib
import io
import mmap
import os
import resource
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bitmill
from bitmill.stream.pipe import is_readable
from tests.support.samples import many_functions

SMALL, LARGE = 4, 150


class Dribble:
    """A stream that cannot seek, and gives its bytes in pieces of the sizes listed."""

    def __init__(self, data, sizes):
        self.file, self.sizes, self.turn = io.BytesIO(data), sizes, 0

    def read(self, limit=1 << 30):
        self.turn += 1
        return self.file.read(min(limit, self.sizes[self.turn % len(self.sizes)]))


def fed(data, sizes, **options):
    compiler, stream = bitmill.Compiler(**options), Dribble(data, sizes)
    for chunk in iter(stream.read, b""):
        compiler.feed(chunk)
    return compiler.finish()


def children():
    return Path(f"/proc/self/task/{threading.get_native_id()}/children").read_text().split()


@pytest.fixture(scope="module")
def forms():
    """A module as stock bitcode, as streamable bitcode and packed; and its object."""
    data = many_functions(SMALL).read_bytes()
    return [data, bitmill.pack(data, bitcode=True), bitmill.pack(data)], bitmill.compile(data)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    form=st.integers(0, 2),
    sizes=st.lists(st.integers(1, 40) | st.integers(1, 5000), min_size=1),
    jobs=st.integers(0, 3),
    pulls=st.booleans(),
)
def test_chunking_and_workers_never_change_the_object(forms, form, sizes, jobs, pulls):
    inputs, expected = forms
    data = inputs[form]
    assert (
        bitmill.compile(Dribble(data, sizes), jobs=jobs) if pulls else fed(data, sizes, jobs=jobs)
    ) == expected


def test_single_bytes(forms):
    inputs, expected = forms
    assert [fed(data, [1]) for data in inputs] == [expected] * len(inputs)


def test_every_kind_of_source(tmp_path):
    path = many_functions(LARGE)
    data, expected = path.read_bytes(), bitmill.compile(path)
    shifted = io.BytesIO(b"junk" + data)
    shifted.seek(4)
    for source in (str(path), data, bytearray(data), memoryview(data), shifted):
        assert bitmill.compile(source, jobs=2) == expected
    os.mkfifo(pipe := tmp_path / "pipe")
    for jobs in (1, 3):
        threading.Thread(target=pipe.write_bytes, args=(data,)).start()
        assert bitmill.compile(pipe, jobs=jobs) == expected
    assert bitmill.compile(bitmill.pack(data), jobs=2) == expected


def test_the_object_works(host_build):
    host_build.agree(many_functions(LARGE), jobs=2)


@pytest.mark.parametrize("bitcode", [True, False])
def test_functions_are_compiled_as_they_are_fed(bitcode):
    data = bitmill.pack(many_functions(LARGE), bitcode=bitcode)
    compiler = bitmill.Compiler()
    compiler.feed(data[: len(data) * 2 // 3] if bitcode else data[:-1])
    assert compiler.functions_compiled > LARGE // 3


def test_the_library_forks_only_when_asked_and_leaves_nothing_behind():
    data = bitmill.pack(many_functions(LARGE), bitcode=True)
    before = children(), len(os.listdir("/proc/self/fd"))
    with bitmill.Compiler() as alone, bitmill.Compiler(jobs=2) as helped:
        alone.feed(data)
        assert children() == before[0]
        helped.feed(data)
        assert len(children()) == len(before[0]) + 2
    assert (children(), len(os.listdir("/proc/self/fd"))) == before


@pytest.mark.parametrize("action", ["close", "feed"])
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_child_leaves_its_parents_workers_alone(action):
    data = bitmill.pack(many_functions(LARGE), bitcode=True)
    first, second = data[: len(data) // 2], data[len(data) // 2 :]
    compiler = bitmill.Compiler(jobs=2)
    compiler.feed(first)
    if (child := os.fork()) == 0:
        try:
            compiler.close() if action == "close" else compiler.feed(second)
            os._exit(0)
        except bitmill.WorkerError:
            os._exit(1)
        finally:
            os._exit(2)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == (action == "feed")
    compiler.feed(second)
    assert compiler.finish() == bitmill.compile(data)


def test_a_worker_holds_none_of_its_parents_files():
    data = bitmill.pack(many_functions(LARGE), bitcode=True)
    reader, low = os.pipe()
    high = os.dup2(low, min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], 5000) - 1)
    with bitmill.Compiler(jobs=2) as compiler, open(reader, "rb") as pipe:
        compiler.feed(data)
        os.close(low)
        os.close(high)
        assert is_readable(reader, 30_000) and pipe.read() == b""


@pytest.mark.parametrize("allowed", [0, 1])
def test_only_workers_that_were_asked_for_by_number_must_start(monkeypatch, allowed):
    data = bitmill.pack(many_functions(6 * LARGE), bitcode=True)
    expected, fork, before, refusals = bitmill.compile(data), os.fork, children(), []

    def limited_fork():
        if len(children()) - len(before) < allowed:
            return fork()
        refusals.append(errno.EAGAIN)
        raise OSError(errno.EAGAIN, "no more processes")

    monkeypatch.setattr(os, "fork", limited_fork)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3})
    assert bitmill.compile(data, jobs=0) == fed(data, [len(data) - 999], jobs=0) == expected
    assert len(refusals) == 2
    with pytest.raises(bitmill.WorkerError, match="no more processes"):
        bitmill.compile(data, jobs=4)
    assert children() == before


def test_input_past_the_size_limit_is_refused_unread(tmp_path):
    with open(path := tmp_path / "huge", "w+b") as file:
        file.truncate((1 << 32) + 1)
        with mmap.mmap(file.fileno(), 0) as mapped, memoryview(mapped) as view:
            for use in (bitmill.compile, bitmill.pack, bitmill.unpack, bitmill.open):
                for source in (path, file, view):
                    with pytest.raises(bitmill.InvalidInputError, match="size is past"):
                        use(source)
            with pytest.raises(bitmill.InvalidInputError, match="size is past"):
                bitmill.Compiler().feed(view)
        assert file.tell() == 0
        file.seek(1)
        with pytest.raises(bitmill.InvalidInputError, match="not LLVM bitcode"):
            bitmill.compile(file)


def test_a_dead_worker_is_an_error():
    data = bitmill.pack(many_functions(LARGE), bitcode=True)
    before = children()
    compiler = bitmill.Compiler(jobs=2)
    compiler.feed(data[: len(data) // 2])
    os.kill(int(min(set(children()) - set(before))), 9)
    with pytest.raises(bitmill.WorkerError, match="Killed"):
        compiler.feed(data[len(data) // 2 :])
        compiler.finish()
    assert children() == before


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_first_error_in_module_order_is_the_one_raised(host_build, jobs):
    filler = "".join(
        f"define i32 @f{n}(i32 %x) {{ %y = mul i32 %x, {n}\n ret i32 %y }}\n" for n in range(900)
    )
    refused = "define void @{}() {{ call void (...) @llvm.localescape()\n ret void }}\n"
    text = f"declare void @llvm.localescape(...)\n{refused.format('first')}{filler}{refused.format('second')}"
    data = bitmill.pack(host_build.bitcode(text, language="ll"), bitcode=True)
    with pytest.raises(bitmill.UnsupportedError, match="function first: .*localescape"):
        bitmill.compile(data[:-100], jobs=jobs)


def test_sha256_covers_the_whole_input(forms):
    (data, *_), expected = forms
    digest = hashlib.sha256(data).hexdigest()
    assert bitmill.compile(data, sha256=digest.upper()) == fed(data, [100], sha256=digest) == expected
    with pytest.raises(bitmill.InvalidInputError, match="SHA-256"):
        bitmill.compile(data + bytes(4), sha256=digest)
    for malformed in ("", digest[1:], digest[:9] + "x" + digest[10:]):
        with pytest.raises(ValueError, match="64 hexadecimal"):
            bitmill.compile(data, sha256=malformed)


def test_a_compiler_that_has_failed_or_finished_takes_no_more(forms):
    (data, *_), _ = forms
    cut, finished = bitmill.Compiler(), bitmill.Compiler()
    cut.feed(data[:-50])
    with pytest.raises(bitmill.InvalidInputError):
        cut.finish()
    finished.feed(data)
    finished.finish()
    for compiler in (cut, finished):
        with pytest.raises(ValueError, match="finished"):
            compiler.feed(data)


def test_text_files_and_other_objects_are_not_sources():
    for source in (io.StringIO("BC"), 3, None):
        with pytest.raises(TypeError, match="source"):
            bitmill.compile(source)


def test_threads_compile_side_by_side(build):
    modules = [many_functions(20), build.bitcode("long f(long a, long b) { return a / b + 1; }")] * 6
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(bitmill.compile, modules)) == [bitmill.compile(module) for module in modules]


def test_compiling_again_and_again_keeps_no_memory(build):
    source = """
        #include <stdexcept>
        struct Node { Node *next; virtual ~Node(); double weights[3]; };
        Node::~Node() {}
        int walk(Node *node) {
            int count = 0;
            try { for (; node; node = node->next) if (++count > 9) throw std::range_error("long"); }
            catch (const std::exception &) { return -1; }
            return count;
        }"""
    data = build.bitcode(source, language="c++").read_bytes()

    def blocks_after(rounds):
        for turn in range(rounds):
            bitmill.compile(data, shared=turn % 10 == 0)
            with pytest.raises(bitmill.Error):
                bitmill.compile(data[:-200])
        gc.collect()
        sys._clear_type_cache()
        return sys.getallocatedblocks()

    settled = blocks_after(10)
    assert blocks_after(50) - settled < 25
