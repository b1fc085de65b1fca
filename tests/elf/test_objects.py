"""Objects link with GNU ld and lld, and their data and linkage mean what LLVM's do."""

import re
import resource

import pytest

import bitmill
from tests.support.samples import command
from tests.support.tools import call, llvm

INITIALISERS = r"""
#include <stdio.h>
#include <wchar.h>
struct mixed { char c; short s; const char *text; long double ld; unsigned bits : 3, more : 9; __int128 wide; };
struct __attribute__((packed)) tight { char c; int *p; short s; };
typedef int four __attribute__((vector_size(16)));
extern int table[];
int table[1000] = {1, [700] = -2, [999] = 3};
struct mixed mixed[2] = {{-1, -2, "first", 1.5L, 5, 300, (__int128)7 << 100}, {.text = "first" + 2}};
struct tight tight = {9, &table[700], -4};
const void *const self = &self;
long as_number = (long)&table[3];
four lanes = {1, 0, -3, 4};
_BitInt(37) odd = -5;
float negative_zero = -0.0f;
const int zeros[100];
_Alignas(4096) char page = 1;
int (*routine)(const char *) = puts;
const wchar_t *wide = L"wide";
const char *inner = "in\0ner";
static const char *name(int n) {
    switch (n) { case 0: return "nought"; case 1: return "one"; case 2: return "two"; case 3: return "three"; }
    return "many";
}
static int jump(int n) {
    static const int distances[] = {&&a - &&a, &&b - &&a, &&c - &&a};
    goto *(&&a + distances[n]);
a:  return printf("a");
b:  return printf("bb");
c:  return printf("ccc");
}
static void dump(const void *p, int size) { while (size--) printf("%02x", *(unsigned char *)p++); puts(""); }
int main(int argc, char **argv) {
    printf("%d %d %d %d\n", table[0], table[argc], *tight.p, table[999]);
    printf("%d %d %s %Lf %d %d %s\n", mixed->c, mixed->s, mixed->text, mixed->ld, mixed->bits, mixed->more, mixed[1].text);
    dump(&mixed->wide, 16); dump(&lanes, 16); dump(&negative_zero, 4); dump(inner, 7); dump(zeros + argc, 8);
    printf("%d %d %ld %d\n", tight.s, *(void *volatile *)&self == &self, (int *)as_number - table, (int)odd);
    char *volatile where = &page;
    printf("%ld %ls\n", (long)where % 4096, wide);
    for (int n = 0; n < 3 * argc; n++) routine(name(n + jump(n)));
}
"""

LINKAGE = r"""
#include <stdio.h>
int shared_common;
__attribute__((weak)) int overridden(void) { return 1; }
__attribute__((weak)) int kept = 2;
extern int absent(void) __attribute__((weak));
int base[4] = {5, 6, 7, 8};
extern int other_name[4] __attribute__((alias("base")));
static int real(void) { return 9; }
int aliased(void) __attribute__((alias("real")));
static void *resolve(void) { return real; }
int chosen(void) __attribute__((ifunc("resolve")));
int (*chosen_address)(void) = chosen;
int renamed(const char *) __asm__("puts");
__attribute__((visibility("hidden"))) int hidden = 10;
__attribute__((visibility("protected"))) int protected = 11;
__attribute__((section("entries"), used)) static int one = 100, two = 200;
extern int __start_entries[], __stop_entries[];
__attribute__((section("own_code"), noinline)) int placed(int x) { return x + 1; }
__attribute__((constructor(2000))) static void second(void) { puts("second"); }
__attribute__((constructor)) static void third(void) { puts("third"); }
__attribute__((constructor(300))) static void first(void) { puts("first"); }
__attribute__((destructor(300))) static void last(void) { puts("last"); }
__attribute__((destructor)) static void earlier(void) { puts("earlier"); }
int main(int argc, char **argv) {
    int sum = 0;
    for (int *entry = __start_entries; entry < __stop_entries; entry++) sum += *entry;
    printf("%d %d %d %d\n", shared_common, overridden(), kept, absent ? absent() : -1);
    printf("%d %d %d %d %d %d\n", other_name[argc], aliased(), chosen(), chosen_address(), hidden, protected);
    printf("%d %d\n", sum, placed(argc));
    renamed("renamed");
}
"""

THREAD_LOCALS = r"""
#include <pthread.h>
#include <stdio.h>
#define MODEL(name) __attribute__((tls_model(name)))
__thread int general = 1;
static __thread MODEL("local-dynamic") long local[3] = {2, 3};
__thread MODEL("initial-exec") char initial;
__thread _Alignas(64) short aligned = 4;
__thread char large[5000];
static void *work(void *step) {
    general += (long)step, local[(long)step] += 5, initial++, large[4999] += 2;
    short *volatile where = &aligned;
    printf("%d %ld %ld %d %d %ld %d\n", general, local[1], local[2], initial, *where, (long)where % 64, large[4999]);
    return 0;
}
int main(void) {
    pthread_t thread;
    work((void *)1);
    pthread_create(&thread, 0, work, (void *)2);
    pthread_join(thread, 0);
    work((void *)1);
}
"""

EXCEPTIONS = r"""
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>
struct Noisy { const char *name; ~Noisy() { std::printf("~%s\n", name); } };
inline Noisy global{"global"};
thread_local Noisy own{"thread"};
template <int N> [[gnu::noinline]] int depth(int x) {
    Noisy guard{"guard"};
    if (x > N) throw std::out_of_range(std::to_string(x));
    return depth<N - 1>(x);
}
template <> int depth<0>(int x) { throw x; }
int main(int argc, char **) {
    std::atexit([] { std::puts("atexit"); });
    try { depth<3>(argc + 1); } catch (const std::logic_error &error) { std::puts(error.what()); }
    std::thread([] { try { std::puts(own.name); depth<2>(0); } catch (int x) { std::printf("%d\n", x); } }).join();
}
"""

PROGRAMS = {
    "initialisers": (INITIALISERS, "c"),
    "linkage": (LINKAGE, "c"),
    "thread-locals": (THREAD_LOCALS, "c"),
    "exceptions": (EXCEPTIONS, "c++"),
}


def read_elf(*words):
    return call(llvm("llvm-readelf"), "--wide", *words).decode()


@pytest.mark.parametrize("flags", ["-O2 -fPIC", "-O0 -fPIE", "-O2 -fno-pic"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_behave_as_llvms_with_every_linker(build, name, flags):
    source, language = PROGRAMS[name]
    module = build.bitcode(
        source, "-std=gnu++20" if language == "c++" else "-fcommon", *flags.split(), language=language
    )
    expected = build.run(build.llc(module), "-lstdc++", "-no-pie")
    assert expected.status == 0 and expected.stdout
    compiled = build.bitmill(module)
    assert build.run(compiled, "-lstdc++", "-Wl,--fatal-warnings") == expected
    assert build.run(compiled, "-lstdc++", lld=True) == expected
    assert build.target.run(build.executable(module)) == expected


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_behave_the_same_from_inside_a_shared_library(build, name):
    source, language = PROGRAMS[name]
    flags = ["-std=gnu++20"] if language == "c++" else []
    module = build.bitcode(source, "-fPIC", "-fno-semantic-interposition", *flags, language=language)
    expected = build.run(build.llc(module), "-lstdc++")
    assert expected.output
    compiled = build.bitmill(module)
    libraries = [build.link("-shared", compiled, "-lstdc++", lld=lld) for lld in (False, True)]
    for library in (*libraries, build.bitmill(module, shared=True)):
        assert build.run(library) == expected


def test_other_objects_override_weak_and_common_symbols(build):
    other = build.native(
        "int shared_common = 77; int overridden(void) { return 88; } int absent(void) { return 99; }"
    )
    assert "77 88 2 99" in build.agree(build.bitcode(LINKAGE, "-fcommon"), other)


@pytest.mark.parametrize("lld", [False, True])
def test_the_linker_keeps_one_copy_of_a_group(build, lld):
    header = """
        #include <cstdio>
        inline int counter = std::puts("once");
        [[gnu::noinline]] inline int next(int x) {
            static int calls;
            try { if (x == 5) throw x; } catch (int) { return -1; }
            switch (x) { case 0: return ++calls; case 1: std::puts("1"); case 2: std::puts("2"); case 3: calls++;
                         case 4: return calls * 2.5; }
            return 0;
        }"""
    first = header + "int other(int x) { return next(x); }"
    second = header + 'int other(int); int main() { other(0); std::printf("%d %d\\n", next(0), other(5)); }'
    modules = [build.bitcode(text, "-std=c++17", language="c++") for text in (first, second)]
    for compilers in ((build.bitmill, build.bitmill), (build.bitmill, build.llc), (build.llc, build.bitmill)):
        objects = [compile(module) for compile, module in zip(compilers, modules)]
        assert build.run(*objects, "-lstdc++", lld=lld).output == "once\n2 -1\n"


@pytest.mark.parametrize("lld", [False, True])
def test_retained_variables_survive_garbage_collection(build, lld):
    source = (
        '__attribute__((used, retain)) static char mark[] = "keep me"; char lost[] = "drop me"; int main() {}'
    )
    program = build.link(build.bitmill(build.bitcode(source)), "-Wl,--gc-sections", lld=lld).read_bytes()
    assert b"keep me" in program and b"drop me" not in program


def test_equal_strings_are_merged(build):
    sources = [
        'const char *a(void) { return "twice over"; }',
        'int puts(const char *); int main() { return puts("twice over"); }',
    ]
    objects = [build.bitmill(build.bitcode(source)) for source in sources]
    assert build.link(*objects).read_bytes().count(b"twice over") == 1


def test_symbols_have_llvms_bindings_types_and_sizes(build):
    def symbols(path):
        rows = re.findall(
            r"\d+: \w+ +(\d+) (\w+) +(\w+) +(\w+) +(\w+) (\w+)$", read_elf("-s", path), re.MULTILINE
        )
        return {
            name: (
                kind,
                binding,
                visibility,
                place if place.isalpha() else "",
                size if "FUNC" not in kind else size != "0",
            )
            for size, kind, binding, visibility, place, name in rows
            if kind not in ("FILE", "SECTION", "IFUNC") and not name.startswith("_")
        }

    for source in (LINKAGE, THREAD_LOCALS):
        module = build.bitcode(source, "-fcommon", "-fPIC")
        assert symbols(build.bitmill(module)) == symbols(build.llc(module))


def test_the_stack_is_not_executable(build):
    program = build.link(build.bitmill(build.bitcode("int main() {}")))
    assert re.search(r"GNU_STACK.* RW  ", read_elf("-l", program))


def test_branch_protection_is_declared(build):
    flag = "-fcf-protection=full" if build.target.name == "x86_64" else "-mbranch-protection=bti+pac-ret"
    module = build.bitcode('int puts(const char *); int main() { return puts("safe") < 0; }', flag)
    (features,) = re.findall(r"feature: .*", read_elf("-n", build.llc(module)))
    program = build.executable(module)
    assert features in read_elf("-n", build.bitmill(module)) and features in read_elf("-n", program)
    assert build.target.run(program).output == "safe\n"


def test_huge_runs_of_zeros_cost_no_memory(build):
    text = """
        @zero = global [100000000000 x i8] zeroinitializer
        @sparse = global {i32, [1000000000 x i8], ptr} {i32 1, [1000000000 x i8] zeroinitializer, ptr @zero}
        @constant = constant [900000000 x i8] zeroinitializer"""

    def little_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 28, 1 << 28))

    output = build.folder / "huge.o"
    done = command("compile", build.bitcode(text, language="ll"), "-o", output, preexec_fn=little_memory)
    assert done.returncode == 0, done
    assert re.search(r"\.bss +NOBITS +\w+ \w+ 174876e800 ", read_elf("-S", output))
    assert re.search(r"0*3b9aca08 .* zero \+ 0", read_elf("-r", output))
    output.unlink()


def test_more_sections_than_sixteen_bits_count(host_build):
    count = 33_000
    lines = [f"$v{n} = comdat any\n@v{n} = linkonce_odr global i32 {n + 1}, comdat" for n in range(count)]
    module = host_build.bitcode("\n".join(lines), language="ll")
    driver = host_build.native(
        f"extern int v0, v{count - 1}; int main() {{ return v{count - 1} - v0 != {count - 1}; }}"
    )
    assert host_build.run(host_build.bitmill(module), driver, lld=True).status == 0


def test_odd_constants_have_llvms_bytes(build):
    text = """
        @a = global <5 x i3> <i3 1, i3 -1, i3 0, i3 2, i3 3>, section "odd"
        @b = global <9 x i1> <i1 1, i1 0, i1 1, i1 1, i1 0, i1 0, i1 0, i1 0, i1 1>, section "odd"
        @c = global <{i1, i17, i65, half, [0 x i8], i24}> <{i1 1, i17 -1, i65 -2, half 1.0, [0 x i8] undef, i24 -3}>, section "odd"
        @d = global <3 x float> <float 1.0, float undef, float -0.0>, section "odd"
        @e = global [2 x ptr] [ptr inttoptr (i32 -1 to ptr), ptr getelementptr (i32, ptr null, i64 3)], section "odd"
        @f = global i32 trunc (i64 sub (i64 ptrtoint (ptr @e to i64), i64 ptrtoint (ptr @f to i64)) to i32), section "odd"
    """
    module = build.bitcode(re.sub(r'"odd"', '"odd", align 16', text), language="ll")
    ours, theirs = (
        read_elf("-x", "odd", build.link("-shared", "-Wl,-Bsymbolic", "-nostdlib", path))
        for path in (build.bitmill(module), build.llc(module))
    )
    assert re.sub(r"0x\w+", "", ours) == re.sub(r"0x\w+", "", theirs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@big = constant [3000000000 x i8] zeroinitializer", "variable big: .*limit of 2 GiB"),
        (
            "@x = external global i8\n@y = global i64 xor (i64 ptrtoint (ptr @x to i64), i64 1)",
            "variable y: .*no relocation",
        ),
        ('@"\\01a" = global i8 0\n@a = global i8 1', "a is defined twice"),
        ("@list = appending global [1 x i8] [i8 1]", "appending"),
    ],
)
def test_what_no_object_can_hold_is_refused(host_build, text, message):
    with pytest.raises(bitmill.Error, match=message):
        bitmill.compile(host_build.bitcode(text, language="ll"))
