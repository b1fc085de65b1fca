"""Find the intrinsics of `arm_neon.h`, `arm_fp16.h` and `arm_acle.h`, as each release of clang defines them."""

import re
from functools import cache

from tests.suites.case import Case
from tests.suites.intrinsics import generator
from tests.suites.intrinsics.generator import Header, Prototype
from tests.support.reference import clang_command
from tests.support.targets import AARCH64, Target
from tests.support.tools import LLVM_VERSION, cached, call

ARCHITECTURE = "-march=armv8.6-a+crypto+sha3+sm4+fp16+fp16fml+dotprod+bf16+i8mm"
BATCH = 400
INCLUDES = ["arm_neon.h", "arm_fp16.h", "arm_acle.h"]
# Later extensions, what clang declares but cannot compile, and what gives no result that two runs share.
LEFT_OUT = r"mf8|_fpm|^va(max|min)|^vluti|^vscale|^vldap1|^vstl1|^vdot.*f32_f16|^vmmlaq.*_f16|^vcmla(_rot\d+)?(_laneq?)?_f64|^vcmlaq.*lane.*f64"
ACLE = r"__(crc32\w+|cl[sz]l*|rbitl*|rev(l*|16l*|sh)|rorl*|jcvt|rint(32|64)[xz]f?|yield|sev|sevl|nop)"

FUNCTION = re.compile(
    r"^static [^;{}#]*?(\w+)\s+(?:__attribute__\(\(.*\)\)\s+)?(\w+)\(([^()]*)\) \{$", re.MULTILINE
)
MACRO = re.compile(r"^#define (v\w+)\((.*?)\) __extension__ \(\{(.*)", re.MULTILINE)
# Which NaN comes out of these depends on the order of operands, which a compiler may choose.
COMMUTATIVE = r"^v(add|sub|mul|mla|mls|fma|fms|div|abd|cvt|max|min)[qhsd]?_(?:\w+_)?f(16|32|64)"


def cases(target: Target) -> list[Case]:
    headers = [
        Header(f"clang{clang}", INCLUDES, ["-O2", ARCHITECTURE], clang) for clang in (LLVM_VERSION, 19, 14)
    ]
    headers.append(Header("O0", INCLUDES, ["-O0", ARCHITECTURE]))
    return [case for one in headers for case in generator.cases(target, one, prototypes(one.clang), BATCH)]


@cache
def prototypes(clang: int) -> list[Prototype]:
    """Return every intrinsic. A macro copies each parameter to a variable, unless it is a constant or a pointer."""
    command = [
        clang_command(clang),
        f"--target={AARCH64.triple}",
        ARCHITECTURE,
        "-E",
        "-dD",
        "-P",
        "-xc",
        "-",
    ]
    source = "".join(f"#include <{name}>\n" for name in INCLUDES).encode()
    text = cached(
        f"intrinsics/arm-{clang}.i", lambda path: path.write_bytes(call(*command, stdin=source))
    ).read_text()
    found: dict[str, tuple[str, list]] = {}
    for result, name, parameters in FUNCTION.findall(text):
        if name.startswith("v") or re.fullmatch(ACLE, name):
            found[name] = result, [one.rpartition(" ")[0] for one in parameters.split(", ") if one != "void"]
    for name, parameters, body in MACRO.findall(text):
        result = re.search(r"(\w+) __ret\w*[; ]", body)
        copies = [re.search(rf"(\w+) __s\w+ = {one.strip()};", body) for one in parameters.split(",")]
        types = [copy[1] if copy else _constants(name) for copy in copies]
        if re.match("v(ld|st)", name):
            types[0] = "void *"
        found[name] = result[1] if result else "void", types
    return [_prototype(name, *found[name]) for name in found if not re.search(LEFT_OUT, name)]


def _constants(name: str) -> tuple[int, ...]:
    """Return candidates that include both ends of the range."""
    if "_n_" not in name and not name.startswith("vxar"):
        return (0, 1, 3, 7, 15)
    bits = int(re.search(r"(\d+)$", name)[1])
    return (0, 1, bits // 2, bits - 1, bits) if "f16" not in name else (1, 7, 16)


def _prototype(name: str, result: str, parameters: list) -> Prototype:
    commutative = re.match(COMMUTATIVE, name) if "float" in result else None
    floats = int(re.search(r"\d+", result)[0]) // 8 if commutative and "bfloat" not in result else 0
    return Prototype(name, result, parameters, floats=floats)
