"""bitmill's own link resolves and supplies symbols as the system's does."""

import pytest

import bitmill
from tests.support.samples import command
from tests.support.targets import X86_64


def linked_alike(build, source, *flags, link="-pie"):
    """Return what a program prints, which must be the same whoever links it."""
    module = build.bitcode(source, "-fPIC", "-w", *flags)
    expected = build.run(build.llc(module), link).output
    assert build.target.run(build.executable(module)).output == expected
    return expected


COMMONS = r"""
    int printf(const char *, ...), getopt(int, char **, const char *);
    int opterr, optind;                     // which the C library initialises
    char *optarg, **environ, *tzname[2];    // zero-filled or weak there
    int rand, own[100] __attribute__((aligned(256)));
    __attribute__((visibility("hidden"))) int optopt;
    int *const pointer = &optind;
    int main(void) {
        printf("%d %d %d %d %d %d %d,", opterr, optind, optopt, !environ, !tzname[0], rand, own[99] + (long)own % 256);
        getopt(3, (char *[]){"", "-a", "word", 0}, "a:");
        printf(" %d %d %s", optind, **(int *volatile *)&pointer, optarg);
    }"""


@pytest.mark.parametrize("flags", [[], ["-O0", "-fno-pic"]])
def test_a_common_symbol_yields_to_a_librarys_initialised_variable(build, flags):
    assert linked_alike(build, COMMONS, "-fcommon", *flags, link="-no-pie") == "1 1 0 1 1 0 0, 3 3 word"


def test_a_common_symbol_of_a_shared_library_yields_too(build):
    module = build.bitcode(COMMONS, "-fcommon", "-fPIC", "-w")
    expected = build.run(build.link("-shared", build.llc(module))).output
    assert expected.startswith("1 1 0")
    assert build.run(build.bitmill(module, shared=True)).output == expected


def test_assembly_reaches_a_librarys_variable_directly(build):
    address = (
        "leaq environ(%%rip), %0" if build.target is X86_64 else "adrp %0, environ; add %0, %0, :lo12:environ"
    )
    source = f"""
        #include <stdio.h>
        #include <stdlib.h>
        extern char **environ, **__environ, _end[], __bss_start[];
        char ***volatile early = &environ;
        int main(void) {{
            char ***direct;
            __asm__("{address}" : "=r"(direct));
            printf("%d %d %d ", direct == early, *direct == __environ, !!*direct);
            *direct = (char *[]){{"NAME=value", 0}};
            printf("%s %d", getenv("NAME"), __bss_start <= (char *)direct && (char *)direct < _end);
        }}"""
    assert linked_alike(build, source, link="-no-pie") == "1 1 1 value 1"


def test_every_note_has_a_program_header(build):
    notes = "".join(
        f"""__attribute__((section(".note.n{n}"), used, aligned({4 << n % 2}))) static const struct note
            note{n} = {{4, 8, 1, "ME!", {{{n}}}}};"""
        for n in range(20)
    )
    source = f"""
        #define _GNU_SOURCE
        #include <link.h>
        #include <stdio.h>
        #include <string.h>
        struct note {{ int name_size, size, type; char name[4]; int data[2]; }};
        extern char __ehdr_start[];
        {notes}
        static int search(struct dl_phdr_info *info, size_t size, void *sum) {{
            for (const ElfW(Phdr) *h = info->dlpi_phdr; h < info->dlpi_phdr + info->dlpi_phnum; h++)
                for (size_t at = 0; h->p_type == PT_NOTE && at < h->p_memsz;) {{
                    struct note *note = (void *)(info->dlpi_addr + h->p_vaddr + at);
                    if (!strcmp(note->name, "ME!")) *(int *)sum += 1 << note->data[0];
                    at += 16 + note->size;
                }}
            return 1;
        }}
        int main(void) {{ int sum = 0; dl_iterate_phdr(search, &sum); printf("%x %.3s", sum, __ehdr_start + 1); }}"""
    assert linked_alike(build, source) == "fffff ELF"


@pytest.mark.parametrize("variables", ["", "int data = 1, zero;"])
def test_the_ends_of_the_programs_parts(build, variables):
    chain = ["__executable_start", "main", "etext", "_etext", "__etext", "data_start", "__data_start"]
    chain += ["data"] * bool(variables) + ["_edata", "edata", "__bss_start"] + ["zero"] * bool(variables)
    chain += ["_end", "end"] + ([] if build.target is X86_64 else ["__bss_end__", "__end__"])
    source = f"""
        #include <stdio.h>
        extern char {", ".join(f"{name}[]" for name in chain if name not in ("main", "data", "zero"))};
        extern const int _IO_stdin_used;
        void _init(void), _fini(void);
        {variables}
        int main(void) {{
            char *volatile chain[] = {{{", ".join(f"(char *)&{name}" for name in chain)}}};
            for (int n = 1; n < {len(chain)}; n++) putchar(chain[n - 1] <= chain[n] ? '.' : '!');
            for (volatile char *byte = __data_start; byte < _end; byte++) *byte = *byte;
            _init(), _fini();
            printf("%x", _IO_stdin_used);
        }}"""
    assert linked_alike(build, source) == "." * (len(chain) - 1) + "20001"


def test_a_library_finds_the_programs_ends_and_may_hold_main(host_build):
    library = """
        extern char __data_start[], _end[], *variable(void);
        int main(void) { return __data_start <= variable() && variable() < _end ? 42 : 1; }"""
    shared = host_build.link("-shared", host_build.native(library, "-fPIC"))
    module = host_build.bitcode("static char own[9]; char *variable(void) { return own; }")
    assert host_build.run(host_build.llc(module), shared).status == 42
    assert command("run", module, "-l", shared).returncode == 42


@pytest.fixture
def versioned(build):
    """A library with two versions of a function and of a variable."""
    (script := build.folder / "versions").write_text(
        "ONE { global: get; value; local: *; }; TWO { get; value; } ONE;"
    )
    source = """
        int old_get(void) { return 1; }
        int new_get(void) { return 2; }
        int old_value = 3, new_value = 4;
        __asm__(".symver old_get, get@ONE; .symver new_get, get@@TWO");
        __asm__(".symver old_value, value@ONE; .symver new_value, value@@TWO");"""
    return build.link("-shared", build.native(source, "-fPIC"), f"-Wl,--version-script={script}")


def test_a_reference_may_name_its_version(build, versioned):
    source = """
        int printf(const char *, ...), get(void), get1(void) __asm__("get@ONE"), get2(void) __asm__("get@TWO");
        extern int value, value1 __asm__("value@ONE");
        __attribute__((weak)) int get9(void) __asm__("get@NINE");
        int main(void) { printf("%d %d %d %d %d %d", get1(), get2(), get(), value1, value, !get9); }"""
    module = build.bitcode(source, "-fPIC")
    assert build.run(build.bitmill(module, shared=True, libraries=[versioned])).output == "1 2 2 3 4 1"


def test_the_c_librarys_old_versions_and_missing_ones(build):
    oldest = "GLIBC_2.2.5" if build.target is X86_64 else "GLIBC_2.17"
    source = f"""
        #include <stdio.h>
        extern const char *const messages[] __asm__("sys_errlist@{oldest}");
        double old_exp(double) __asm__("exp@{oldest}");
        int main(void) {{ printf("%s %.2f", messages[2], old_exp(1)); }}"""
    assert linked_alike(build, source) == "No such file or directory 2.72"
    with pytest.raises(bitmill.LinkError, match="undefined symbols: exp@GLIBC_1, sys_errlist@GLIBC_1"):
        build.executable(build.bitcode(source.replace(oldest, "GLIBC_1")))


def test_a_definition_of_a_default_version_serves_for_the_plain_name(build):
    source = """
        int printf(const char *, ...), get(void), newest(void) __asm__("get@@TWO");
        int newest(void) { return 2; }
        int main(void) { printf("%d", get()); }"""
    assert linked_alike(build, source) == "2"
