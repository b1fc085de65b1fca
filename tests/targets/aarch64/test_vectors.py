"""Interleaved accesses and `half` use their own instructions, and compute what LLVM's code does."""

from itertools import product
from pathlib import Path

import pytest

import bitmill
from tests.support.aarch64_rows import program

DRIVER = Path(__file__).parent / "intrinsics" / "rows.c"
MEMBERS = [("i8", 8), ("i8", 16), ("i16", 4), ("half", 8), ("i32", 2), ("float", 4), ("i32", 8), ("i64", 2)]


def function(name, body, features=""):
    return f'define void @{name}(ptr %in, ptr %out) "target-features"="{features}" {{\n{body}\nret void\n}}'


def mask(lanes):
    lanes = list(lanes)
    return f"<{len(lanes)} x i32> <" + ", ".join(f"i32 {'poison' if n is None else n}" for n in lanes) + ">"


def deinterleave(lane, count, factor, between=""):
    whole, member = f"<{count * factor} x {lane}>", f"<{count} x {lane}>"
    lines = [f"%w = load {whole}, ptr %in, align 1", between]
    for n in reversed(range(factor)):
        lines.append(
            f"%m{n} = shufflevector {whole} %w, {whole} poison, {mask(range(n, count * factor, factor))}"
        )
        lines.append(f"%p{n} = getelementptr {member}, ptr %out, i64 {n}")
        lines.append(f"store {member} %m{n}, ptr %p{n}, align 1")
    return "\n".join(lines)


def interleave(lane, count, factor):
    member, pair = f"<{count} x {lane}>", f"<{2 * count} x {lane}>"
    lines = [
        f"%p{n} = getelementptr {member}, ptr %in, i64 {n}\n%m{n} = load {member}, ptr %p{n}, align 1"
        for n in range(4)
    ]
    lines.append(f"%x = shufflevector {member} %m1, {member} %m0, {mask(range(2 * count))}")
    lines.append(f"%y = shufflevector {member} %m2, {member} %m3, {mask(range(2 * count))}")
    order = [n % factor * count + n // factor for n in range(count * factor)]
    lines.append(f"%w = shufflevector {pair} %x, {pair} %y, {mask(order)}")
    return "\n".join([*lines, f"store <{count * factor} x {lane}> %w, ptr %out, align 1"])


def agreed(build, functions):
    module = build.bitcode(program(functions), language="ll")
    build.agree(module, build.native(DRIVER))
    return build.bitmill(module)


def mnemonics(build, binary, name):
    return [line.split()[0] for line in build.instructions(binary, name)]


def test_interleaved_members_take_one_structure_access(build):
    cases = list(product(MEMBERS, (2, 3, 4)))
    functions = {}
    for (lane, count), factor in cases:
        for verb, body in (("ld", deinterleave), ("st", interleave)):
            name = f"{verb}{factor}_{count}{lane}"
            functions[name] = function(name, body(lane, count, factor))
    binary = agreed(build, functions)
    for name in ("ld3_8i8", "ld4_8half", "ld2_2i64", "st3_4i16", "st2_4float", "st4_16i8"):
        words = mnemonics(build, binary, name)
        assert words.count(name[:3]) == 1 and not {"tbl", "zip1", "uzp1", "ext", "mov"} & set(words), words
    assert mnemonics(build, binary, "ld4_8i32").count("ld4") == 2


def test_a_structure_load_does_not_pass_a_store(build):
    body = deinterleave("i32", 4, 3, between="store i64 -1, ptr %in")
    assert "ld3" not in mnemonics(build, agreed(build, {"f": function("f", body)}), "f")


def test_a_vectorised_loop_over_pixels_keeps_them_in_their_registers(build):
    source = """
        void darken(unsigned char *restrict to, const unsigned char *from, long n) {
            for (long i = 0; i < n; i++)
                for (int k = 0; k < 3; k++) to[3 * i + k] = from[3 * i + k] >> (k + 1);
        }
    """
    words = mnemonics(
        build, build.bitmill(build.bitcode(source, "-mllvm", "-enable-epilogue-vectorization=0")), "darken"
    )
    first = words.index("ld3")
    assert [word for word in words[first : words.index("st3")] if word != "add"] == [
        "ld3",
        "ushr",
        "ushr",
        "ushr",
    ]


HALF_OPERATIONS = {
    **{name: ("%r = " + name + " H %a, %b", "H") for name in ("fadd", "fsub", "fmul", "fdiv")},
    "fmla": ("%r = call H @llvm.fma(H %a, H %b, H %a)", "H"),
    "fsqrt": ("%r = call H @llvm.sqrt(H %a)", "H"),
    "frintm": ("%r = call H @llvm.floor(H %a)", "H"),
    "fcmgt": ("%c = fcmp ult H %b, %a\n%r = sext <N x i1> %c to <N x i16>", "<N x i16>"),
    "fcvtzs": ("%r = call <N x i16> @llvm.fptosi.sat(H %a)", "<N x i16>"),
    "ucvtf": ("%i = bitcast H %a to <N x i16>\n%r = uitofp <N x i16> %i to H", "H"),
    "fcvtl": ("%r = fpext H %a to <N x float>", "<N x float>"),
    "fcvtn": ("%f = load <N x float>, ptr %in\n%r = fptrunc <N x float> %f to H", "H"),
}


@pytest.mark.parametrize("features", ["+fullfp16", "+neon"])
def test_vectors_of_half_are_not_taken_apart(build, features):
    functions = {}
    for (name, (text, result)), count in product(HALF_OPERATIONS.items(), (4, 8, 16)):
        operands = "%a = load H, ptr %in\n%at = getelementptr H, ptr %in, i64 1\n%b = load H, ptr %at"
        if result == "H":  # which NaN comes out is left open
            text += "\n%nan = fcmp uno H %r, %r\n%s = select <N x i1> %nan, H zeroinitializer, H %r"
        body = f"{operands}\n{text}\nstore {result} %{'s' if result == 'H' else 'r'}, ptr %out"
        body = body.replace("H", "<N x half>").replace("<N", f"<{count}")
        functions[f"{name}{count}"] = function(f"{name}{count}", body, features)
    binary = agreed(build, functions)
    for name in HALF_OPERATIONS if features == "+fullfp16" else ("fadd", "fsqrt", "fcvtl", "fcvtn"):
        words = mnemonics(build, binary, f"{name}8")
        assert "fcvt" not in words and (name in words or name == "fcmgt" and "fcmge" in words), words


SCALED = "void f(float *restrict a, float *b, long n) { for (long i = 0; i < n; i++) a[i] += b[i] * b[i]; }"


@pytest.mark.parametrize("option", ["-mcpu=neoverse-v1", "-march=armv9-a", "-march=armv8.2-a+sve"])
@pytest.mark.parametrize("clang", [19, 22])
def test_the_advice_for_scalable_vectors_works(build, option, clang):
    with pytest.raises(bitmill.UnsupportedError, match=r"scalable vector.*add \+nosve to -march or -mcpu"):
        build.bitmill(build.bitcode(SCALED, option, clang=clang))
    assert "fmla" in mnemonics(
        build, build.bitmill(build.bitcode(SCALED, option + "+nosve", clang=clang)), "f"
    )
