"""`run` and `load` compile a module once, and never take from the cache what compiling would not give."""

import ctypes
import hashlib
import io
import os
import resource
import shutil
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import bitmill
from tests.support import reference
from tests.support.samples import command, complaint
from tests.support.server import Reply, serving
from tests.support.targets import HOST
from tests.support.tools import call

BALLAST = f'__attribute__((weak)) char ballast[] = "{"x" * 12_000}";\n'  # makes a module worth keeping
LIBRARY = """
int counter, pair[2] = {3, 4};
int next(void) { return ++counter; }
int first(const char *text) { return *text; }
void clobber(char *text) { *text = 0; }
unsigned char wrap(unsigned char x) { return x + 1; }
"""
OLD, NEW = ({"Last-Modified": f"Mon, 0{day} Jan 2024 00:00:00 GMT"} for day in (1, 8))


def module(source, *flags):
    return reference.bitcode(HOST, BALLAST + source, "-fPIC", *flags)


def printing(value, declarations=""):
    return module(f'int printf(const char *, ...); {declarations} int main() {{ printf("%d", {value}); }}')


def run(*words, **settings):
    done = command("run", *words, **settings)
    assert (done.returncode, done.stderr) == (0, b"")
    return int(done.stdout)


def shared(path, source):
    call("gcc", "-shared", "-fPIC", "-xc", "-", "-o", path, stdin=source.encode())
    time.sleep(0.02)  # a file that was written in this tick of the clock is never trusted


class Folder:
    def __init__(self, path):
        self.path = path

    def entries(self):
        return {entry: entry.stat().st_ino for entry in self.path.glob("code-?/*")}

    def hit(self, action, *arguments, **settings):
        """Every compilation writes an entry anew."""
        before = self.entries()
        result = action(*arguments, **settings)
        assert before and self.entries() == before
        return result

    def miss(self, action, *arguments, **settings):
        before = self.entries()
        result = action(*arguments, **settings)
        assert self.entries() != before
        return result


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BITMILL_CACHE", str(tmp_path / "cache"))
    return Folder(tmp_path / "cache")


def test_a_program_is_known_by_its_contents_alone(cache, tmp_path):
    one, two, path = printing(1).read_bytes(), printing(2).read_bytes(), tmp_path / "program.bc"
    assert len(one) == len(two)
    for value, data in ((1, one), (2, two)):
        path.write_bytes(data)
        os.utime(path, (0, 0))
        assert cache.miss(run, path) == value
    assert cache.hit(run, printing(1)) == 1
    assert cache.hit(run, "-", input=two) == 2
    with path.open("rb") as redirected:
        assert cache.hit(run, "-", stdin=redirected) == 2


def test_a_large_input_is_compared_to_its_last_byte(cache, tmp_path):
    def text(value, more=""):
        return f"; {'x' * 600_000}\n@n = global i32 {value}{more}".encode()

    def read(data):
        (tmp_path / "large.ll").write_bytes(data)
        return bitmill.load(tmp_path / "large.ll").n.value

    assert [cache.miss(read, text(1)), cache.hit(read, text(1)), cache.miss(read, text(2))] == [1, 1, 2]
    assert [read(text(1)), cache.hit(bitmill.load, text(1)).n.value, read(text(1, "0"))] == [1, 1, 10]
    copies = [entry for entry in cache.entries() if entry.read_bytes().startswith(b"; x")]
    for copy in copies:
        copy.write_bytes(copy.read_bytes().replace(b"i32 1", b"i32 3"))
    assert copies and read(text(1)) == 1


def test_a_pipe_fills_the_cache_too(cache):
    assert cache.miss(run, "-", input=printing(1).read_bytes()) == cache.hit(run, printing(1))


def test_options_and_the_assembler_count(cache, tmp_path):
    run(printing(1))
    for options in (["--cpu", "generic"], ["--shrink-wrap", "none"], ["-l", "m"]):
        assert cache.miss(run, printing(1), *options) == cache.hit(run, printing(1), *options, "-j1")
    (tmp_path / "as").symlink_to(sys.executable)
    cache.miss(run, printing(1), env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})


def test_another_build_of_bitmill_misses(cache, tmp_path):
    run(printing(1))
    shutil.copytree(bitmill.__path__[0], tmp_path / "other" / "bitmill")
    cache.miss(run, printing(1), env=os.environ | {"PYTHONPATH": str(tmp_path / "other")})


@pytest.mark.parametrize("option", ["--no-cache", "--verify", "--trace=time"])
def test_it_can_be_bypassed(cache, option):
    assert command("run", printing(1), option).stdout == b"1" and not cache.path.exists()


def test_small_modules_and_cache_false_leave_no_trace(cache):
    assert run(reference.bitcode(HOST, 'int puts(const char *); int main() { puts("5"); }')) == 5
    assert bitmill.load(text="define i8 @f(i16 %x) { ret i8 5 }").f(0) == 5
    assert bitmill.load(module(LIBRARY), cache=False).first(b"a") == 97
    assert not cache.path.exists()


def test_several_sources_and_thin_archives(cache, tmp_path):
    main, member = printing("value()", "int value(void);"), tmp_path / "member.bc"
    for value in (1, 2):
        shutil.copy(module(f"int value(void) {{ return {value}; }}"), member)
        assert cache.miss(run, main, member) == cache.hit(run, main, member) == value
        call("llvm-ar-22", "rcT", tmp_path / "thin.a", member)
        assert run(main, tmp_path / "thin.a") == value


def test_a_changed_library_is_noticed(cache, tmp_path):
    program = printing("value()", "int value(void);")
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir(), second.mkdir()
    settings = {"env": os.environ | {"LD_LIBRARY_PATH": f"{first}:{second}"}}
    shared(second / "libvalue.so", "int value(void) { return 1; }")
    assert (
        cache.miss(run, program, "-lvalue", **settings) == cache.hit(run, program, "-lvalue", **settings) == 1
    )
    shared(first / "libvalue.so", "int value(void) { return 2; }")
    assert cache.miss(run, program, "-lvalue", **settings) == 2
    assert [run(program, "-l./libvalue.so", cwd=folder) for folder in (first, second)] == [2, 1]
    shared(first / "libvalue.so", "int other;")
    assert "undefined symbols: value" in complaint(command("run", program, "-lvalue", **settings))
    assert "cannot find" in complaint(command("run", program, "-lvalue"))


def test_the_digest_is_checked_on_a_hit(cache):
    run(printing(1))
    assert cache.hit(run, printing(1), "--sha256", hashlib.sha256(printing(1).read_bytes()).hexdigest()) == 1
    assert "SHA-256" in complaint(command("run", printing(1), "--sha256", "0" * 64))
    bitmill.load(printing(1))
    with pytest.raises(bitmill.InvalidInputError, match="SHA-256"):
        bitmill.load(printing(1), sha256="0" * 64)


def test_warnings_come_each_time_and_name_the_file():
    warned = module('__attribute__((warning("mind"))) int getpid(void); int main() { return !getpid(); }')
    for _ in range(2):
        assert b"mind" in command("run", warned).stderr
        with warnings.catch_warnings(record=True, action="always") as caught:
            bitmill.load(warned)
        assert "mind" in str(caught[0].message) and warned.name in str(caught[0].message)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: b"\1" + data[1:]])
def test_a_damaged_entry_is_compiled_again(cache, damage):
    run(printing(1))
    (entry,) = cache.entries()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.miss(run, printing(1)) == cache.hit(run, printing(1)) == 1


@pytest.mark.parametrize("mode", [0o777, 0o770, 0o500], ids=oct)
def test_an_unfit_folder_is_neither_read_nor_written(cache, mode):
    run(printing(1))
    (entry,) = cache.entries()
    os.utime(entry, (0, 0))
    cache.path.chmod(mode)
    assert (run(printing(1)), run(printing(2)), bitmill.load(module(LIBRARY)).next()) == (1, 2, 1)
    assert list(cache.entries()) == [entry] and entry.stat().st_mtime == 0
    assert b"not used" in command("cache").stdout
    assert "cannot clear" in complaint(command("cache", "--clear"))
    cache.path.chmod(0o700)


def test_a_missing_or_full_cache_is_done_without(cache):
    for changes in ({"BITMILL_CACHE": "/dev/null/cache"}, {"BITMILL_CACHE_MIB": "0"}):
        assert run(printing(1), env=os.environ | changes) == 1
    assert not cache.entries()
    run(printing(1))
    (entry,) = cache.entries()
    size = entry.stat().st_size - 1  # the program fits in a file, and its entry does not
    entry.unlink()
    assert run(printing(1), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))) == 1
    assert not cache.entries()


def test_the_size_is_bounded(cache, monkeypatch):
    monkeypatch.setenv("BITMILL_CACHE_MIB", "1")
    for number in range(60):
        text = f'@ballast = constant [33000 x i8] c"{"x" * 33000}"\n@n = global i32 {number}'
        bitmill.load(text=text).close()
    assert 1 << 18 < sum(entry.stat().st_size for entry in cache.entries()) <= 1 << 20


def test_the_command_shows_and_clears(cache):
    assert b"Entries: 0\n" in command("cache").stdout and not cache.path.exists()
    run(printing(1))
    (cache.path / "mine").write_text("kept")
    shown = command("cache").stdout.decode()
    assert str(cache.path) in shown and "Entries: 1\n" in shown and "of 4,096 MiB" in shown
    assert b"Entries: 0\n" in command("cache", "--clear").stdout
    assert not cache.entries() and (cache.path / "mine").exists()


def test_parallel_runs_agree():
    program = printing(1)
    assert list(ThreadPoolExecutor(4).map(run, [program] * 4)) == [1] * 4


# URLs


def fetched(url, **options):
    return bitmill.load(url, **options).value()


def valued(value, **fields):
    return Reply(data=module(f"int value(void) {{ return {value}; }}").read_bytes(), **fields)


def test_a_url_is_revalidated(cache):
    with serving(Reply(data=printing(1).read_bytes())) as server:
        assert cache.miss(run, server.url) == cache.hit(run, server.url) == 1
        assert "SHA-256" in complaint(command("run", server.url, "--sha256", "0" * 64))
        server.replies = (Reply(data=printing(2).read_bytes()),)
        assert cache.miss(run, server.url) == cache.hit(run, server.url) == 2
        assert server.statuses == [200, 304, 200, 200, 304]
        server.replies = (Reply(status=404),)
        assert "404" in complaint(command("run", server.url))


def test_a_date_must_be_the_very_same():
    with serving(valued(1, etag=False, headers=NEW)) as server:
        assert [fetched(server.url), fetched(server.url)] == [1, 1] and 304 in server.statuses
        server.replies = (valued(2, etag=False, headers=OLD),)
        assert fetched(server.url) == 2


@pytest.mark.parametrize("headers", [{}, {"ETag": 'W/"1"'}, {"ETag": '"1"', "Cache-Control": "no-store"}])
def test_without_a_usable_validator_only_the_compiling_is_spared(cache, headers):
    with serving(valued(1, etag=False, headers=headers)) as server:
        assert cache.miss(fetched, server.url) == cache.hit(fetched, server.url) == 1
        server.replies = (valued(2, etag=False, headers=headers),)
        assert fetched(server.url) == 2 and server.statuses == [200] * 3


def test_a_validator_goes_only_to_the_url_that_gave_it():
    def redirect(target):
        return Reply(status=302, headers={"Location": target})

    same = {"headers": {"ETag": '"same"'}}
    replies = [(redirect("/1"), valued(1, **same))] * 2 + [(redirect("/2"), valued(2, **same))]
    with serving(*[reply for pair in replies for reply in pair]) as server:
        assert [fetched(server.url) for _ in replies] == [1, 1, 2]
        assert server.statuses == [302, 200, 302, 304, 302, 200]


def test_no_credential_is_stored(cache):
    with serving(valued(1)) as server:
        url = server.url.replace("//", "//someone:hunter2@") + "?token=sesame"
        fetched(url), fetched(url.replace("hunter2", "another"))
        assert server.statuses == [200, 304] and "Authorization" in server.requests[1][1]
    stored = b"".join(bytes(entry) + entry.read_bytes() for entry in cache.entries())
    assert not [word for word in (b"someone", b"hunter2", b"sesame", b"c29tZW9uZT") if word in stored]


def test_a_bad_download_is_not_remembered():
    good = valued(1, headers={"ETag": '"same"'})
    with serving(Reply(data=good.data[:-900], headers=good.headers), good) as server:
        with pytest.raises(bitmill.InvalidInputError):
            fetched(server.url)
        assert fetched(server.url) == 1


# Libraries


@pytest.mark.parametrize("form", ["path", "file", "packed", "bundle", "text", "two"])
@pytest.mark.parametrize("flags", [(), ("-g",)], ids=["plain", "debug"])
def test_a_cached_library_is_like_a_new_one(cache, form, flags):
    path = module(LIBRARY, *flags)
    source = {
        "path": lambda: path,
        "file": lambda: io.BytesIO(path.read_bytes()),
        "packed": lambda: bitmill.pack(text=noisy(path)),
        "bundle": lambda: bitmill.pack(text=noisy(path), libraries=["m"]),
        "text": lambda: noisy(path).encode(),
        "two": lambda: [b"@other = global i8 0", path],
    }[form]
    for step in (cache.miss, cache.hit):
        with step(bitmill.load, source()) as lib:
            assert (lib.next(), lib.next(), lib.counter.value, list(lib.pair)) == (1, 2, 2, [3, 4])
            assert (lib.first(b"a"), lib.wrap(199)) == (97, 200)
            with pytest.raises(TypeError, match="writes to it"):
                lib.clobber(b"a")


def noisy(path):
    """Return a module's text, with enough that does not compress."""
    noise = hashlib.shake_128().hexdigest(20_000)
    return call("llvm-dis-22", path, "-o", "-").decode() + f'@noise = constant [40000 x i8] c"{noise}"'


def test_two_hits_have_their_own_variables():
    libraries = [bitmill.load(module(LIBRARY)) for _ in range(3)]
    assert [lib.next() for lib in libraries] == [1, 1, 1]


def test_the_file_may_change_after_a_hit(tmp_path):
    bitmill.load(module(LIBRARY))
    lib = bitmill.load(shutil.copy(module(LIBRARY), tmp_path / "copy.bc"))
    (tmp_path / "copy.bc").write_bytes(b"")
    assert list(lib.pair) == [3, 4]


def test_imports_are_bound_anew(cache):
    user = module("""
        extern int table[], abs(int); int *pointer = table + 1;
        int use(void) { return 100 * abs(-1) + 10 * table[0] + *pointer; }
    """, "-fno-builtin")  # fmt: skip

    def use(step, base, **symbols):
        table = (ctypes.c_int * 2)(base, base + 1)
        return step(bitmill.load, user, symbols={"table": table, **symbols})

    made = [use(cache.miss, 1), use(cache.hit, 3), use(cache.miss, 5, abs=lambda x: 7)]
    made += [use(cache.hit, 7, abs=lambda x: 8, unused=1), use(cache.hit, 2)]
    assert [lib.use() for lib in made] == [112, 134, 756, 878, 123]
    for value in (1, 2):
        provider = bitmill.load(text=f"@table = global [2 x i32] [i32 {value}, i32 0]")
        assert cache.hit(bitmill.load, user, libraries=[provider]).use() == 100 + 10 * value
    for _ in range(2):
        with pytest.raises(bitmill.LinkError, match="undefined symbols: table"):
            bitmill.load(user)


def test_load_notices_a_changed_library(cache, tmp_path):
    user, path = module("int value(void); int use(void) { return value(); }"), tmp_path / "libvalue.so"
    for value in (1, 2):
        path.unlink(missing_ok=True)
        shared(path, f"int value(void) {{ return {value}; }}")
        for step in (cache.miss, cache.hit):
            assert step(bitmill.load, user, libraries=[path]).use() == value


def test_a_hit_and_its_calls_import_no_part_of_the_compiler():
    script = """if True:
        import sys, bitmill
        lib = bitmill.load(sys.argv[1], symbols={"back": abs})
        heavy = {"bitmill.reader", "bitmill.container", "bitmill.link"}
        print(lib.first(b"a"), lib.there(-2), bool(heavy & set(sys.modules)))
    """
    path = module(LIBRARY + "int back(int); int there(int x) { return back(x); }")
    outputs = [call(sys.executable, "-c", script, path) for _ in range(2)]
    assert outputs == [b"97 2 True\n", b"97 2 False\n"]
