"""What a module asks for beside its code takes effect, also once the module has been packed or stripped."""

import re
import signal

import pytest

import bitmill
from tests.support.build import Build
from tests.support.modules import assemble, disassemble
from tests.support.samples import command
from tests.support.targets import AARCH64, X86_64
from tests.support.tools import ROOT, call, llvm


def compiled_in_every_form(build, module):
    """Return the object, having checked that no container or worker loses anything."""
    expected = build.bitmill(module)
    stripped = bitmill.pack(module, strip=True, bitcode=True)
    disassemble(stripped)
    assert bitmill.compile(bitmill.pack(module)) == expected.read_bytes()
    for form in bitmill.pack(module, strip=True), stripped:
        assert bitmill.compile(form) == bitmill.compile(module, debug=False)
    assert bitmill.compile(module, jobs=2) == expected.read_bytes()
    return expected


def sections(code):
    """Return the name, type, flags and link of each section by its number."""
    listing = call(llvm("llvm-readelf"), "-SW", code).decode()
    rows = re.findall(r"\[ *(\d+)\] (\S+) +(\S+) +(?:[0-9a-f]+ +){4}([A-Za-z]*) +(\d+)", listing)
    return {number: row for number, *row in rows}


def places(code):
    """Return the section of each defined symbol."""
    listing = call(llvm("llvm-readelf"), "-sW", code).decode()
    numbers = re.findall(r"(?:OBJECT|FUNC|TLS) +\w+ +\w+ +(\d+) (\S+)", listing)
    return {name: sections(code)[number] for number, name in numbers}


def undefined(code):
    return set(call(llvm("llvm-nm"), "-uj", code).decode().split())


PRAGMAS = """
    #pragma clang section data="my_data" bss="my_bss" rodata="my_rodata" relro="my_relro" text="my_text"
    int one = 1, zero;
    const int three = 3;
    const char text[] = "text";
    int *const pointer = &one;
    __attribute__((section("own"))) int explicit = 4;
    int sum(void) { static int calls; return one + zero + three + *pointer + calls++; }
    #pragma clang section data="" bss="" rodata="" relro="" text=""
    int after = 5;
    extern char __start_my_data[], __stop_my_data[], __start_my_bss[], __stop_my_bss[];
    int main(void) { return sum() + (__stop_my_data - __start_my_data) * 10 + (__stop_my_bss - __start_my_bss); }
"""


@pytest.mark.parametrize("clang", [14, 22])
def test_section_pragmas_place_each_kind_of_global(build, clang):
    module = build.bitcode(PRAGMAS, "-fPIC", clang=clang)
    code = compiled_in_every_form(build, module)
    assert places(code) == places(build.llc(module))
    assert build.run(code).status == build.target.run(build.executable(module)).status == 53


CHECKED_CALLS = """
    int twice(int x) { return 2 * x; }
    __attribute__((aligned(64))) int negated(int x) { __asm__(""); return -x; }
    long other(double x) { return x; }
    void *volatile functions[] = {twice, negated, other};
    int call(int which) { return ((int (*)(int))functions[which])(4); }
"""
CHECKED_DRIVER = """
    #include <stdio.h>
    int call(int), negated(int);
    int main(void) { printf("%d %d %ld\\n", call(0), call(1), (long)negated % 64), fflush(stdout); call(2); }
"""


@pytest.mark.parametrize("debug", ["-g0", "-g"])
def test_function_sanitizer_passes_right_calls_and_stops_a_wrong_one(build, tmp_path, debug):
    module = build.bitcode(CHECKED_CALLS, "-fPIC", debug, "-fsanitize=function", "-fsanitize-trap=function")
    library = tmp_path / "libchecked.so"
    library.write_bytes(bitmill.compile(module, shared=True))
    for code in compiled_in_every_form(build, module), library:
        outcome = build.run(build.native(CHECKED_DRIVER), code)
        assert outcome.stdout == "8 -4 0\n"
        assert outcome.status in (-signal.SIGILL, -signal.SIGTRAP)


def test_a_kind_of_metadata_is_known_by_its_name_and_not_by_its_number(build):
    """LLVM 14 gives its first free numbers to these, and later versions to `func_sanitize` and the like."""
    attached = " ".join(f"!own{n} !0" for n in range(10))
    source = f"@g = global i8 1, {attached.replace('!0 ', '!0, ')}\ndefine i32 @main() {attached} {{ ret i32 3 }}\n"
    flags = [f"--target={build.target.triple}", "-xir", "-c", "-emit-llvm", "-o-", "-"]
    module = call("clang-14", *flags, stdin=f"{source}!0 = !{{i32 1, i32 2}}".encode())
    plain = call("clang-14", *flags, stdin=b"@g = global i8 1\ndefine i32 @main() { ret i32 3 }")
    assert bitmill.compile(module) == bitmill.compile(plain)


NOTICES = """
    __attribute__((error("the size is \\n too large"))) void too_large(void);
    __attribute__((warning("it is slow"))) void slow(void);
    static inline __attribute__((always_inline)) void copy(int size) {
      if (__builtin_constant_p(size) && size > 8) too_large();
    }
    void unknown(int size) { copy(size); }
    void *address(void) { return too_large; }
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_only_a_call_that_remains_of_an_error_function_fails(build, level):
    build.bitmill(build.bitcode(NOTICES, level))
    with pytest.raises(
        bitmill.InvalidInputError, match=r"function big: too_large .*: the size is \\n too large$"
    ):
        build.bitmill(build.bitcode(NOTICES + "void big(int x) { if (x) too_large(); }", level))


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_call_of_a_warning_function_is_reported(build, tmp_path, jobs):
    module = build.bitcode(NOTICES + "void caller(void) { slow(); }")
    message = f"{module}: function caller: slow should not be called: it is slow"
    with pytest.warns(UserWarning) as warnings:
        bitmill.compile(module, jobs=jobs)
    assert [str(warning.message) for warning in warnings] == [message]
    done = command("compile", module, f"-j{jobs}", "-o", tmp_path / "out.o")
    assert (done.returncode, done.stderr.decode()) == (0, f"bitmill: warning: {message}\n")


def test_dependent_libraries_are_listed_for_the_linker_and_linked(host_build, tmp_path, monkeypatch):
    build = host_build
    call("cc", "-shared", "-o", tmp_path / "libseven.so", build.native("int seven(void) { return 7; }"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    source = '#pragma comment(lib, "seven")\n#pragma comment(lib, "m")\nint seven(void); int main(void) { return seven(); }'
    module = build.bitcode(source, "-fPIC")
    program = build.link(
        compiled_in_every_form(build, module), f"-L{tmp_path}", f"-Wl,-rpath,{tmp_path}", lld=True
    )
    assert build.target.run(program).status == 7
    assert command("run", module).returncode == 7
    assert b"libseven.so" in call(llvm("llvm-readelf"), "-d", "-", stdin=bitmill.compile(module, shared=True))


def test_load_links_dependent_libraries(host_build):
    source = '#pragma comment(lib, "resolv")\nint ns_get16(const char *); int f(void) { return ns_get16("\\1\\2"); }'
    assert bitmill.load(host_build.bitcode(source, "-fPIC")).f() == 0x102


def test_the_command_line_is_recorded(build):
    module = build.bitcode("int x;", "-frecord-command-line")
    ours, theirs = (
        call(
            llvm("llvm-objcopy"),
            "--dump-section",
            ".GCC.command.line=/dev/stdout",
            code,
            build.folder / "copy",
        )
        for code in (compiled_in_every_form(build, module), build.llc(module))
    )
    assert ours == theirs
    assert b"-frecord-command-line" in ours


ASSOCIATED = """
    @used = global i32 1, section "one"
    @unused = global i32 2, section "two"
    @about_used = internal global i32 3, section "about", !associated !{ptr @used}
    @about_unused = internal global i32 4, section "about", !associated !{ptr @unused}
    @about_main = internal global i32 5, section "about", !associated !{ptr @main}
    @for_linker = internal constant i32 6, section ".llvm.lto", !exclude !{}
    define i32 @main() { %n = load i32, ptr @used
      ret i32 %n }
"""


def test_sections_go_with_their_associates_and_excluded_ones_nowhere(build):
    module = build.bitcode(ASSOCIATED, language="ll")
    code = compiled_in_every_form(build, module)
    assert places(code)["for_linker"] == places(build.llc(module))["for_linker"]
    kept = set(places(build.link(code, "-Wl,--gc-sections", lld=True)))
    assert kept & set(places(code)) == {"main", "used", "about_used", "about_main"}
    assert build.target.run(build.executable(module)).status == 1


INTEGERS_ONLY = """
    struct small { long a[4]; }; struct __attribute__((aligned(16))) large { long a[12]; };
    int printf(const char *, ...);
    #define KEEP __attribute__((noinline))
    KEEP void copy(struct large *d, const struct large *s) { *d = *s; }
    KEEP void clear(struct large *d, int byte) { __builtin_memset(d, byte, 75); }
    KEEP void move(char *p) { __builtin_memmove(p + 3, p, 45); }
    KEEP long by_value(struct small s) { return s.a[0] ^ s.a[3]; }
    KEEP int bits(long x, unsigned __int128 y) { return __builtin_popcountl(x) + __builtin_popcountg(y) + __builtin_parityl(x); }
    KEEP void wide(__int128 *d, __int128 *s) { d[0] = s[1], d[1] = 0, d[2] = 0; }
    int main(void) {
      struct large a = {{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}}, b;
      copy(&b, &a), clear(&a, 0x15), move((char *)&b), wide((__int128 *)&a + 3, (__int128 *)&b);
      for (int n = 0; n < 12; n++) printf("%lx %lx %d\\n", a.a[n], b.a[n], bits(a.a[n], -b.a[n]));
      printf("%lx\\n", by_value(*(struct small *)&b));
    }
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_no_implicit_float_keeps_integer_code_out_of_vector_registers(build, level):
    def vector_registers(module):
        listing = call(
            llvm("llvm-objdump"), "-d", "--no-show-raw-insn", "--no-leading-addr", build.bitmill(module)
        )
        return re.findall(r"\b(?:xmm|[qvds])\d+\b", listing.decode())

    flags = [level, "-fno-strict-aliasing", "-fno-vectorize", "-fno-slp-vectorize"]
    assert vector_registers(build.bitcode(INTEGERS_ONLY, *flags))
    module = build.bitcode(INTEGERS_ONLY, *flags, "-mno-implicit-float")
    assert vector_registers(module) == []
    build.agree(module)


def test_no_jump_tables_leaves_no_indirect_jump(build):
    def jumps(module):
        listing = call(llvm("llvm-objdump"), "-d", build.bitmill(module)).decode()
        return re.findall(r"\tjmpq\t\*|\tbr\t", listing)

    source = ROOT / "tests/execution/programs/switches.c"
    assert jumps(build.bitcode(source))
    module = build.bitcode(source, "-fno-jump-tables")
    assert not jumps(module)
    build.agree(module)


def test_traps_call_the_trap_function(build):
    source = "int sum(int a, int b) { if (!a) __builtin_trap(); return a + b; }"
    handler = "void exit(int); void stop(int kind) { exit(40 + (A ? kind : 2)); } int sum(int, int); int main() { sum(A, A); }"
    flags = ["-ftrap-function=stop", "-fsanitize=signed-integer-overflow", "-fsanitize-trap=all"]
    code = build.bitmill(build.bitcode(source, *flags))
    assert [build.run(code, build.native(handler, f"-DA={a}")).status for a in (0, 2**30)] == [42, 40]


def test_calls_through_nocf_check_pointers_are_not_tracked(tmp_path):
    build = Build(X86_64, tmp_path)
    source = """
        define i32 @next(i32 %x) nocf_check { %y = add i32 %x, 1
          ret i32 %y }
        define i32 @twice(ptr %f, i32 %x) { %y = call i32 %f(i32 %x) nocf_check
          %z = tail call i32 %f(i32 %y) nocf_check
          ret i32 %z }
        define i32 @tracked(ptr %f) { %y = call i32 %f(ptr @next, i32 3)
          ret i32 %y }
        define i32 @main() { %y = call i32 @tracked(ptr @twice)
          ret i32 %y }
        !llvm.module.flags = !{!0}
        !0 = !{i32 8, !"cf-protection-branch", i32 1}
    """
    code = build.bitmill(build.bitcode(source, language="ll"))
    listing = call(X86_64.tool("objdump"), "-d", code).decode()
    assert re.findall(r"(notrack )?(call|jmp) +\*", listing) == [
        ("notrack ", "call"),
        ("notrack ", "jmp"),
        ("", "call"),
    ]
    assert build.run(code).status == 5


def test_the_module_can_ask_for_stack_probes(tmp_path):
    build = Build(AARCH64, tmp_path)
    source = "declare void @g(ptr)\ndefine void @f() {} {{ %a = alloca [99999 x i8]\ncall void @g(ptr %a)\nret void }}\n"
    flag = '!llvm.module.flags = !{!0}\n!0 = !{i32 4, !"probe-stack", !"inline-asm"}'
    plain, by_attribute, by_flag = (
        build.instructions(build.bitmill(build.bitcode(text, language="ll")), "f")
        for text in (source.format(""), source.format('"probe-stack"="inline-asm"'), source.format("") + flag)
    )
    assert by_flag == by_attribute != plain


def for_triple(triple, text):
    return assemble(f'target triple = "{triple}"\n{text}')


@pytest.mark.parametrize(
    ("triple", "allocates"),
    [
        ("aarch64-linux-gnu", True),
        ("aarch64-linux-android29", False),
        ("aarch64-unknown-linux5.10.0-android", False),
    ],
)
def test_android_reserves_x18(triple, allocates):
    loads = "".join(f"%v{n} = load volatile i64, ptr %p\n" for n in range(26))
    stores = "".join(f"store volatile i64 %v{n}, ptr %p\n" for n in range(26))
    code = bitmill.compile(for_triple(triple, f"define void @f(ptr %p) {{\n{loads}{stores}ret void }}"))
    assert (b"x18," in call(llvm("llvm-objdump"), "-d", "-", stdin=code)) == allocates


@pytest.mark.parametrize(
    ("triple", "name"),
    [
        ("x86_64-linux-gnu", "floorf128"),
        ("amd64-unknown-linux4.19.0-gnu2.28.0", "floorf128"),
        ("x86_64-linux-android29", "floorl"),
        ("aarch64-linux-musl", "floorl"),
        ("arm64-unknown-linux", "floorl"),
    ],
)
def test_functions_on_fp128_have_the_names_of_the_triples_c_library(tmp_path, triple, name):
    text = "define fp128 @f(fp128 %x) { %y = call fp128 @llvm.floor.f128(fp128 %x)\nret fp128 %y }"
    (code := tmp_path / "f.o").write_bytes(bitmill.compile(for_triple(triple, text)))
    assert undefined(code) == {name}


def test_the_flags_with_which_clang_23_says_that_no_pointer_is_authenticated_are_accepted(build):
    def module(version):
        flags = """
            !llvm.module.flags = !{!0, !1, !2}
            !0 = !{i32 1, !"aarch64-elf-pauthabi-platform", i32 268435458}
            !1 = !{i32 1, !"aarch64-elf-pauthabi-version", i32 VERSION}
            !2 = !{i32 1, !"ptrauth-init-fini", i32 0}
        """
        return build.bitcode(
            "define i32 @main() { ret i32 3 }" + flags.replace("VERSION", version), language="ll"
        )

    assert build.run(build.bitmill(module("0"))).status == 3
    with pytest.raises(bitmill.UnsupportedError, match="pointer authentication"):
        build.bitmill(module("1791"))
