"""A refusal names the file, the function and the construct as its user knows it, and says that it is unsupported."""

import re

import pytest

import bitmill
from tests.support.modules import assemble
from tests.support.reference import bitcode
from tests.support.samples import command
from tests.support.targets import AARCH64, X86_64
from tests.support.tools import ROOT

FUNCTION = "void g(void); int culprit(void) { g(); return 1; }"


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        (X86_64, "-fsplit-stack"),
        (X86_64, "-fxray-instrument"),
        (X86_64, "-mretpoline"),
        (X86_64, "-mno-x87"),
        (X86_64, "-mfunction-return=thunk-extern"),
        (X86_64, "-mspeculative-load-hardening"),
        (X86_64, "-fsanitize=safe-stack"),
        (X86_64, "-fexperimental-sanitize-metadata=covered"),
        (X86_64, "-fsymbol-partition=part"),
        (AARCH64, "-mexecute-only"),
    ],
    ids=str,
)
def test_an_option_of_clang_is_refused_by_its_own_name(target, flags):
    module = bitcode(target, FUNCTION, *flags.split())
    option = re.escape(flags.partition("=")[0])
    expected = f"^{re.escape(str(module))}: function culprit: .*{option}.* is not supported$"
    for form in module, bitmill.pack(module, strip=True):
        with pytest.raises(bitmill.UnsupportedError, match=expected if form is module else option):
            bitmill.compile(form)


@pytest.mark.parametrize(
    "flags", ["-fsanitize=kcfi", "-mcmodel=kernel", "-mstack-alignment=8", "-mstack-probe-size=1024"]
)
def test_an_option_for_the_whole_module_is_refused_by_its_own_name(flags):
    with pytest.raises(bitmill.UnsupportedError, match=f"{flags.partition('=')[0]}.* is not supported"):
        bitmill.compile(bitcode(X86_64, FUNCTION, flags))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("define swifttailcc void @f() { ret void }", "function f: .*'swifttailcc'"),
        ("define void @f(ptr %p) { call x86_regcallcc void %p()\nret void }", "function f: .*regcall"),
        ("define void @f() !kcfi_type !{i32 1} { ret void }", "function f: -fsanitize=kcfi"),
        ("define void @f() !func_sanitize !{i32 1, ptr @f} { ret void }", "function f: -fsanitize=function"),
        ("define void @f() !associated !{ptr @f} { ret void }", "function f: .*'associated'"),
        ("@g = external global i8, !absolute_symbol !{i64 0, i64 9}", "absolute_symbol"),
        (
            'declare void @g() "no_callee_saved_registers"\ndefine void @f() { call void @g()\nret void }',
            "function f: a call of a function that saves no register",
        ),
        (
            'define void @f(ptr %p) { call void %p() "aarch64_pstate_sm_enabled"\nret void }',
            "function f: a call .* streaming mode",
        ),
    ],
)
def test_a_request_in_the_ir_is_refused_by_name(text, complaint):
    with pytest.raises(bitmill.UnsupportedError, match=f"^origin.c: .*{complaint}.* is not supported$"):
        bitmill.compile(assemble(f'source_filename = "origin.c"\ntarget triple = "x86_64-linux-gnu"\n{text}'))


def test_what_only_a_function_that_is_not_compiled_asks_for_is_no_obstacle(build):
    source = """
        declare void @streaming() "aarch64_pstate_sm_enabled" "split-stack"
        define available_externally void @elsewhere() safestack { ret void }
        define i32 @main() "unknown-to-llvm" { ret i32 4 }
    """
    assert build.run(build.bitmill(build.bitcode(source, language="ll"))).status == 4


@pytest.mark.parametrize(
    "triple",
    [
        *("x86_64-linux-gnux32", "x86_64-linux-muslx32", "aarch64-linux-gnu_ilp32", "aarch64_be-linux-gnu"),
        *(
            "aarch64-linux-ohos",
            "aarch64-linux-pauthtest",
            "x86_64-linux-gnu-macho",
            "x86_64-pc-linux-code16",
        ),
        *(
            "x86_64-unknown-freebsd",
            "x86_64-pc-windows-gnu",
            "arm64-apple-macosx",
            "i686-linux-gnu",
            "x86_64",
            "",
        ),
    ],
)
def test_other_systems_and_abis_are_refused(triple):
    with pytest.raises(bitmill.UnsupportedError, match=f"the target '{triple}'.* is not supported"):
        bitmill.compile(assemble(f'target triple = "{triple}"\ndefine void @f() {{ ret void }}'))


@pytest.mark.parametrize("library", ["musl", "android29"])
def test_code_for_another_c_library_is_compiled_but_not_linked_with_glibc(target, library):
    module = assemble(f'target triple = "{target}-linux-{library}"\n@t = thread_local global i8 1')
    bitmill.compile(module)
    with pytest.raises(bitmill.UnsupportedError, match=f"linking for .*{library}.* is not supported"):
        bitmill.compile(module, shared=True)


@pytest.mark.parametrize(
    ("triple", "text", "complaint"),
    [
        ("aarch64-linux-android28", "@t = thread_local global i8 1", "variable t: thread-local storage"),
        (
            "x86_64-linux-musl",
            "define fp128 @f(fp128 %x) { %y = frem fp128 %x, %x\nret fp128 %y }",
            "function f: fmod of __float128",
        ),
    ],
)
def test_what_the_triples_c_library_lacks_is_refused(triple, text, complaint):
    with pytest.raises(bitmill.UnsupportedError, match=complaint):
        bitmill.compile(assemble(f'target triple = "{triple}"\n{text}'))


def test_the_command_names_the_file_in_one_line(tmp_path):
    module = bitcode(X86_64, FUNCTION, "-fsplit-stack")
    done = command("compile", module, "-o", tmp_path / "out.o")
    assert done.returncode == 1
    assert re.fullmatch(
        f"bitmill: {module}: function culprit: -fsplit-stack .* is not supported\n", done.stderr.decode()
    )


def test_the_compiler_words_every_refusal_through_one_function():
    folders = ("reader", "codegen", "targets")
    files = [path for folder in folders for path in (ROOT / "src/bitmill" / folder).rglob("*.py")]
    assert len(files) > 100
    assert [path.name for path in files if "UnsupportedError(" in path.read_text()] == []
