"""Find the intrinsics of `x86intrin.h`, as three releases of clang define them."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from tests.suites.case import Case
from tests.suites.intrinsics import generator, x86_rows
from tests.suites.intrinsics.generator import Header, Prototype
from tests.support.targets import X86_64, Target
from tests.support.tools import LLVM_VERSION, cached, call

# Each header without `intrin.h`, and the features that its macros need. A function names its own.
BEFORE_AVX = {
    "xmm": "sse2",
    "emm": "sse2",
    "pmm": "sse3",
    "tmm": "ssse3",
    "smm": "sse4.1",
    "crc32": "crc32",
    "popcnt": "popcnt",
    "__wmmintrin_aes.h": "aes",
    "__wmmintrin_pclmul.h": "pclmul",
    "sha": "sha",
    "gfni": "gfni",
    **{name: name for name in ("bmi", "bmi2", "lzcnt")},
    **dict.fromkeys(("ia32", "adc", "adx"), "sse2"),
}
AVX512 = "f vl bw dq cd vbmi vbmi2 vnni vpopcntdq ifma bitalg bf16 vp2intersect"
AVX512_NARROW = "vlbw vldq vlcd vbmivl vlvbmi2 vlvnni vpopcntdqvl ifmavl vlbitalg vlbf16 vlvp2intersect"
HEADERS = {
    **BEFORE_AVX,
    **{name: name for name in ("avx", "avx2", "fma", "f16c", "vaes", "vpclmulqdq", "avxvnni")},
    **{f"avx512{name}": f"avx512{name}" for name in AVX512.split()},
    **{f"avx512{name}": f"avx512vl,avx512{name.replace('vl', '')}" for name in AVX512_NARROW.split()},
}
# These give no result that two runs share, or need the kernel. The tests of the table's rows have them.
UNREPEATABLE = (
    r"undefined|cast\w+128_\w+(256|512)|cast\w+256_\w+512|rdtsc|rdpmc|eflags|wbinvd|monitor|mwait|csr"
)

FUNCTION = re.compile(r"^static\s([^;{}#]*?)\b(_\w+)\s*\(([^()]*)\)\s*\{", re.MULTILINE)
MACRO = re.compile(r"^#define (_[a-z]\w+)\(([^()]*)\) (.*)$", re.MULTILINE)
VALUE_TYPE = r"__m(?:128|256|512)\w*|__mmask\d+|__v\d+\w+|[\w ]+\*|(?:unsigned )?long(?: long)?"

ANY_BYTE = (0, 1, 2, 3, 5, 7, 12, 15, 17, 31, 0x4E, 0x96, 0xCA, 0xFF)
ROUNDINGS = (4, 8, 9, 10, 11)
ARITHMETIC = r"_(h?add|h?sub|addsub|mul|div|fn?m\w+|dp|dpbf16|rcp14|rsqrt14)(_round)?_[ps]([sd])$"


def cases(target: Target) -> list[Case]:
    found = x86_rows.cases()
    for clang in (LLVM_VERSION, 19, 14):
        for name, group in prototypes(clang).items():
            found += generator.cases(
                target, Header(f"clang{clang}-{name}", ["x86intrin.h"], clang=clang), group
            )
    for name, group in prototypes(LLVM_VERSION).items():
        found += generator.cases(target, Header(f"O0-{name}", ["x86intrin.h"], ["-O0"]), group)
        if name in BEFORE_AVX:
            with_vex = [replace(one, features=f"{one.features},avx2") for one in group]
            found += generator.cases(target, Header(f"vex-{name}", ["x86intrin.h"]), with_vex)
    return found


@cache
def prototypes(clang: int) -> dict[str, list[Prototype]]:
    """Return the intrinsics of each header, but for those of MMX."""
    texts = _header_texts(clang)
    functions = {match[2]: match for text in texts.values() for match in FUNCTION.finditer(text)}
    macros = {match[1]: match for text in texts.values() for match in MACRO.finditer(text)}
    types = _Types(functions, macros)
    found = {}
    for header, features in HEADERS.items():
        text = texts.get(header, "")
        group = [_function(match, features) for match in FUNCTION.finditer(text) if "__m64" not in match[0]]
        group += [_macro(match[1], types, features) for match in MACRO.finditer(text) if not _is_mmx(match)]
        found[header] = [_with_quirks(one) for one in group if not re.search(UNREPEATABLE, one.name)]
    return found


def _header_texts(clang: int) -> dict[str, str]:
    command = [f"clang-{clang}", f"--target={X86_64.triple}", "-E", "-dD", "-xc", "-"]
    whole = cached(
        f"intrinsics/x86intrin-{clang}.i",
        lambda path: path.write_bytes(call(*command, stdin=b"#include <x86intrin.h>")),
    )
    pieces = re.split(r'(?m)^# \d+ "(?:[^"]*/)?([^"]*)".*\n', whole.read_text())
    texts: dict[str, str] = {}
    for file, text in zip(pieces[1::2], pieces[2::2], strict=True):
        name = file.removesuffix("intrin.h")
        texts[name] = texts.get(name, "") + text
    return texts


def _is_mmx(macro: re.Match) -> bool:
    return bool(re.search(r"_pi\d+$", macro[1])) or "__m64" in macro[3]


def _declared(function: re.Match) -> list[str]:
    parameters = [one.strip() for one in function[3].split(",") if one.strip() not in ("", "void")]
    types = [re.sub(r"\w+$", "", one).strip() for one in parameters]
    return [" ".join(type.split() if "*" in type else type.replace("const", "").split()) for type in types]


def _function(match: re.Match, features: str) -> Prototype:
    own = re.search(r'__target__\("([^"]*)"\)', match[1])
    is_void = re.search(r"\bvoid\b(?!\s*\*)", match[1])
    return Prototype(match[2], "void" if is_void else "", _declared(match), own[1] if own else features)


class _Types:
    """A macro's parameter has the type that it is cast to, or that of the parameter that it is passed on as."""

    def __init__(self, functions: dict[str, re.Match], macros: dict[str, re.Match]) -> None:
        self._functions = functions
        self._macros = macros

    def of(self, name: str) -> list[str | None]:
        """Return the type of each parameter, or None for a constant."""
        if name in self._functions:
            return list(_declared(self._functions[name]))
        _, parameters, body = self._macros[name].groups()
        return [self._of_parameter(one, body) for one in parameters.split(",") if one]

    def _of_parameter(self, parameter: str, body: str) -> str | None:
        if cast := re.search(rf"\(({VALUE_TYPE})\) *\(?{parameter}\b", body):
            return cast[1]
        for callee, arguments in _calls(body):
            if callee in self._functions or callee in self._macros:
                for argument, type in zip(arguments, self.of(callee), strict=True):
                    if argument.strip("() ") == parameter:
                        return type
        return None


def _calls(body: str) -> Iterator[tuple[str, list[str]]]:
    for match in re.finditer(r"\b(_\w+) *\(", body):
        arguments, depth = [""], 0
        for letter in body[match.end() :]:
            depth += (letter in "({") - (letter in ")}")
            if depth < 0:
                break
            if letter == "," and depth == 0:
                arguments.append("")
            else:
                arguments[-1] += letter
        yield match[1], [one for one in arguments if one]


def _macro(name: str, types: _Types, features: str) -> Prototype:
    parameters = [type or _constants(name) for type in types.of(name)]
    if re.search(r"[a-z]_round(?!scale|ps_ph)", name.removeprefix("_mm_").removeprefix("_mm256_")):
        parameters[-1] = ROUNDINGS
    if "cmpestr" in name:
        parameters[1] = parameters[3] = "int"
    if re.search(r"cvt_round(i|si|u)32|_insert_epi", name):
        parameters[1] = "long long"
    if name == "_mm_insert_ps":
        parameters[:2] = "__m128", "__m128"
    if name == "_cvtss_sh":
        parameters[0] = "float"
    more = {
        "_mm256": "avx",
        "_mm512": "avx512f",
        "str": "sse4.2",
        r"mask\w*_gf2|512_gf2": "avx512bw,avx512vl",
    }
    features = ",".join([features, *(added for pattern, added in more.items() if re.search(pattern, name))])
    return Prototype(name, "void" if re.search("scatter|prefetch", name) else "", parameters, features)


def _constants(name: str) -> tuple[int, ...]:
    if re.search("gather|scatter", name):
        return (1, 4, 8)
    if "getmant" in name:
        return (0, 1, 2, 3)
    if "_mask" in name.removesuffix("_mask"):
        return (1, *random.Random(name).sample(ANY_BYTE, 2))
    return ANY_BYTE


def _with_quirks(one: Prototype) -> Prototype:
    """Keep arguments where the result is defined, and allow for what is not defined of it."""
    name = one.name
    if indexed := re.search(r"_i(32|64)(lo)?(gather|scatter)", name):
        pointer = next(n for n, type in enumerate(one.parameters) if "*" in type)
        if "scatter" in name:
            index = len(one.parameters) - 3
        else:
            index = pointer - 1 if "512" in name or "mmask" in name else pointer + 1
        lanes = "int" if indexed[1] == "32" else "long"
        vector = f"typedef {lanes} V __attribute__((vector_size(sizeof a{index})));"
        return replace(one, prepare=f"{vector} a{index} = (__typeof__(a{index}))((V)a{index} % 40);")
    if re.search(r"^__bs[fr]|bit_scan", name):
        return replace(one, prepare="a0 |= 1 << 9;")
    if reduced := re.search(r"reduce_(add|mul|min|max)_p[sd]", name):
        vector = f"a{len(one.parameters) - 1}"
        exact = f"{vector}[n] = (slots[n] & 1) + 1" if reduced[1] == "mul" else f"{vector}[n] = slots[n] | 1"
        return replace(
            one, prepare=f"for (int n = 0; n < sizeof {vector} / sizeof {vector}[0]; n++) {exact};"
        )
    if re.search(r"mask.*(_s[sd]|_s[sd]_mask)$", name):
        # Operands are kept from being plain loads. clang 14 would load a mask as an `i1`, which is undefined, and
        # llc 22 may exchange the addend and a factor of a multiply-add.
        steps = {"__mmask8": "a{0} ^= slots[9];", "__m128": "a{0} += a{0};", "__m128d": "a{0} += a{0};"}
        one = replace(
            one, prepare=" ".join(steps.get(type, "").format(n) for n, type in enumerate(one.parameters))
        )
    if arithmetic := re.search(ARITHMETIC, name):
        tolerance = 2**-14 if arithmetic[1].endswith("14") else 0
        return replace(one, floats=4 if arithmetic[3] == "s" else 8, tolerance=tolerance)
    return one
