"""Assembly that cannot be compiled faithfully, or safely, ends in one line that says why."""

import pytest

import bitmill
from bitmill.errors import InvalidInputError, UnsupportedError
from tests.support.build import Build
from tests.support.targets import X86_64


def quoted(text):
    return "".join(f"\\{byte:02X}" for byte in text.encode())


def statement(build, text):
    """Return a module whose function `f` runs some text."""
    body = f'call void asm sideeffect "{quoted(text)}", ""()'
    return build.bitcode(f"define void @f() {{\n {body}\n ret void\n}}", language="ll")


def at_module_level(build, text):
    return build.bitcode(f'module asm "{quoted(text)}"\ndefine void @f() {{ ret void }}', language="ll")


@pytest.mark.parametrize("place", [statement, at_module_level])
@pytest.mark.parametrize("directive", ["incbin", "include"])
def test_text_cannot_read_files(build, tmp_path, place, directive):
    file = tmp_path / "private.s"
    file.write_text("nop\n")
    with pytest.raises(UnsupportedError, match=rf"directive \.{directive}"):
        bitmill.compile(place(build, f'here: .{directive.upper()}"{file}"'))
    spelled = f'.irp rest, {directive[2:]}\n.in\\rest "{file}"\n.endr'
    with pytest.raises(InvalidInputError, match="file not found|can't open"):
        bitmill.compile(place(build, spelled))


def test_output_is_limited(build):
    with pytest.raises(UnsupportedError, match="could not finish: File size limit"):
        bitmill.compile(at_module_level(build, ".data; .skip 1 << 30"))


def test_a_missing_assembler_is_named(build, monkeypatch):
    module = statement(build, "nop")
    monkeypatch.setenv("PATH", "")
    name = "as" if build.target.is_host else build.target.tool("as")
    with pytest.raises(UnsupportedError, match=f"needs the GNU assembler `{name}`"):
        bitmill.compile(module)


@pytest.mark.parametrize(
    ("place", "origin"), [(statement, "function f"), (at_module_level, "module-level assembly")]
)
def test_the_assemblers_complaint_is_passed_on_as_text(build, place, origin):
    with pytest.raises(InvalidInputError, match=f"^{origin}: the assembler says: .*cg_profile"):
        bitmill.compile(place(build, "nop\n.cg_profile f, f, 1"))
    with pytest.raises(InvalidInputError) as caught:
        bitmill.compile(statement(build, '.error "\x1b[2J"'))
    assert str(caught.value).isprintable()


@pytest.mark.parametrize(
    ("place", "text", "reason"),
    [
        (statement, ".data", "function f: .* leaves a section"),
        (statement, ".cfi_endproc", r"function f: the assembler directive \.cfi_endproc"),
        (at_module_level, '.section .note.GNU-stack,"x"', "executable stack"),
        (at_module_level, '.globl g; g: nop; .section .odd,"ao",%progbits,g; .byte 1', "section .odd"),
        (at_module_level, ".type f, %gnu_indirect_function", "makes f an indirect function"),
        (
            statement,
            '.pushsection .x,"a"; .byte 0; .reloc ., BFD_RELOC_64, f; .popsection',
            "outside section .x|range",
        ),
        (statement, ".globl f; f:", "f is defined twice"),
        (statement, "nop $3", "names no operand"),
        (statement, "nop ${:what}", "names no operand"),
    ],
)
def test_text_is_refused_by_name(build, place, text, reason):
    with pytest.raises(bitmill.Error, match=reason):
        bitmill.compile(place(build, text))


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ('void f(__int128 x) { __asm__("# %0\\n nop" : : "r"(x)); }', "operand of 128 bits"),
        (
            'void f(void) { register long sp __asm__("rsp"); __asm__ volatile("nop" : "=r"(sp)); }',
            "reserved register",
        ),
        ('void g(void *); void f(int n) { char a[n]; g(a); __asm__("nop" : : : "rbp"); }', "frame pointer"),
        ('void f(int x) { __asm__("incb %h0" : : "S"(x)); }', 'modifier "h"'),
        (
            'void f(long *p) { __asm__("nop" : : ' + ", ".join(f'"r"(p[{n}])' for n in range(16)) + "); }",
            "more registers than there are",
        ),
    ],
)
def test_operands_are_refused_by_name(tmp_path, source, reason):
    with pytest.raises(bitmill.Error) as caught:
        bitmill.compile(Build(X86_64, tmp_path).bitcode(source))
    assert "function f: " in str(caught.value)
    assert reason in str(caught.value)
