"""An error in text has its line and column, whether the parser or the reader finds it."""

import pytest

import bitmill
from bitmill.container import limits
from tests.suites.mutation import run_text_case

# In each, » marks the place.
MODULES = {
    "»defne i32 @f()": "expected a definition or a declaration, not 'defne'",
    "define void @f() {\n»": "expected an instruction, but the text ends",
    '@"é" = global i8 »“1”': "the character '\\u201c' cannot be here",
    '@g = global [1 x i8] c»"a': "a string has no closing quote",
    '@g = global [2 x i8] »c"a"': "the string has the type [1 x i8], not [2 x i8]",
    "@g = global [2 x i8] »[i8 1]": "the constant has 1 elements, but [2 x i8] has 2",
    "@g = global {i8} {»i16 1}": "the element has the type i16, not i8",
    "@g = global float »0.1": "the number does not fit its type exactly: one that does is 0x3FB9999980000000",
    "@g = global double »1": "expected a floating-point number, such as 1.0, not '1'",
    "@g = global ptr »@h": "@h is neither defined nor declared",
    "@g = global i8 0\r\n»@g = global i8 0": "@g is defined twice",
    "@g = global i8 0, align »3": "expected a power of two up to 2**32, not '3'",
    "@g = external global »%t": "the type %t is not defined",
    "!a = !{»!7}": "the metadata is not defined",
    "!0 = !DIFile(»name: 1)": "expected another field of the node, not 'name:'",
    "@g = global ptr »blockaddress(@g, %b)": "%b is no block of that function that can be jumped to",
    # The reader finds these.
    "\n»%t = type { %t }": "a type contains itself",
    "@g = global »i0 0": "an integer type has no bits",
    "@g = global i8 »trunc (i1 true to i8)": "a cast does not suit its types",
    "\n»declare internal void @f()": "a declaration has the linkage of a definition",
    "\n»@a = alias i8, ptr @a": "an alias names itself",
    '\n»target datalayout = "i8"': "the data layout 'i8' is malformed",
    "%t = type opaque\ndeclare void @f(ptr »byval(%t))": "a byval attribute has no sized type",
}
BODIES = {
    "%y = add i64 »%x, 1": "%x has the type i32, not i64",
    "%y = add i64 »%z, 1\n%z = add i32 1, 1": "%z has the type i32, not i64",
    "%y = fadd »i32 %x, 1": "the operator does not apply to i32",
    "%y = add »float 1.0, 1.0": "the operator does not apply to float",
    "ret i32 »%z": "%z is not defined",
    "br label »%x": "%x is a value, not a block",
    "»%x = add i32 1, 1": "%x is defined twice",
    "»%0 = add i32 1, 1": "%0 is out of order: unnamed values and blocks have reached %1",
    "»%y = fence acquire": "%y names an instruction that has no result",
    "fence acquire\n»next:": "expected an instruction that ends the block, not 'next:'",
    "call i32 (i32) @f(»i8 1)": "the argument has the type i8, not i32",
    "%y = select i1 true, i32 %x, »i8 1": "the operand has the type i8, not i32",
    # The reader finds these.
    "fence acquire\n  »ret i8 0": "function f: a function returns a value of the wrong type",
    "%y = add i32 %x, 1\n»%z = add i32 %z, 1": "function f: a value is used where its definition does not dominate",
    "br label %b\nb: %p = phi i32 [0, %0]\n»%q = phi i32 [0, %b]": "function f: a phi does not have one input for",
    "br label %b\nb: »br label %0\n": "function f: the entry block has a predecessor",
}
CASES = MODULES | {f"define i32 @f(i32 %x) {{\n{body}\nret i32 0\n}}": BODIES[body] for body in BODIES}


@pytest.mark.parametrize("marked", CASES)
@pytest.mark.parametrize("read", [bitmill.compile, bitmill.pack])
def test_an_error_says_what_and_where(marked, read):
    lines = marked.partition("»")[0].split("\n")
    with pytest.raises(bitmill.InvalidInputError) as caught:
        read(text=marked.replace("»", ""))
    assert str(caught.value).startswith(CASES[marked])
    assert str(caught.value).endswith(f", at line {len(lines)}, column {len(lines[-1]) + 1}")


NESTS = {
    "type": lambda depth: f"@g = external global {'[1 x ' * depth}i8{']' * depth}",
    "signature": lambda depth: f"@g = external global {'void (' * depth}{')*' * depth}",
    "constant": lambda depth: f"@g = global ptr {'getelementptr (i8, ptr ' * depth}@g{', i8 1)' * depth}",
    "tuple": lambda depth: f"!0 = {'!{' * depth}{'}' * depth}",
    "node": lambda depth: f"!0 = {'!DINamespace(scope: ' * depth}null{')' * depth}",
}


@pytest.mark.parametrize("nest", NESTS)
def test_nesting_is_read_up_to_its_limit(nest):
    bitmill.compile(text=NESTS[nest](limits.TEXT_NESTING - 1))
    with pytest.raises(
        bitmill.InvalidInputError, match="nesting of the text is past bitmill's limit of 128, at"
    ):
        bitmill.compile(text=NESTS[nest](100_000))


def test_damaged_text_ends_in_an_object_or_a_short_error():
    assert {run_text_case(number) for number in range(400)} == {"compiled", "refused"}
