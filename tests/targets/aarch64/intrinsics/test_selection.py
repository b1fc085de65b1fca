"""What `arm_neon.h` writes as several operations is the one instruction that it is named after."""

from tests.suites.intrinsics.aarch64 import ARCHITECTURE

# By a call on a, b and c: its instructions, the type of its result, and those of its arguments.
CASES = {
    "vbslq_u8(a, b, c)": ("bit", "uint8x16", "uint8x16", "uint8x16", "uint8x16"),
    "vsraq_n_u64(a, b, 3)": ("usra", "uint64x2", "uint64x2", "uint64x2"),
    "vrsra_n_s16(a, b, 16)": ("srsra", "int16x4", "int16x4", "int16x4"),
    "vpadalq_u8(a, b)": ("uadalp", "uint16x8", "uint16x8", "uint8x16"),
    "vabaq_s32(a, b, c)": ("saba", "int32x4", "int32x4", "int32x4", "int32x4"),
    "vqdmlsl_s16(a, b, c)": ("sqdmlsl", "int32x4", "int32x4", "int16x4", "int16x4"),
    "vmlal_high_u32(a, b, c)": ("umlal2", "uint64x2", "uint64x2", "uint32x4", "uint32x4"),
    "vmull_high_p64(a, b)": ("pmull2", "poly8x16", "poly64x2", "poly64x2"),
    "vaddl_high_u8(a, b)": ("uaddl2", "uint16x8", "uint8x16", "uint8x16"),
    "vfmaq_laneq_f32(a, b, c, 3)": ("fmla", "float32x4", "float32x4", "float32x4", "float32x4"),
    "vmulq_n_f64(a, b)": ("fmul", "float64x2", "float64x2", "float64"),
    "vdotq_laneq_u32(a, b, c, 2)": ("udot", "uint32x4", "uint32x4", "uint8x16", "uint8x16"),
    "vshrn_n_u64(a, 32)": ("shrn", "uint32x2", "uint64x2"),
    "vaddhn_u16(a, b)": ("addhn", "uint8x8", "uint16x8", "uint16x8"),
    "vqmovn_high_s16(a, b)": ("sqxtn2", "int8x16", "int8x8", "int16x8"),
    "vuzp2_u8(a, b)": ("uzp2", "uint8x8", "uint8x8", "uint8x8"),
    "vext_u8(a, b, 3)": ("ext", "uint8x8", "uint8x8", "uint8x8"),
    "vld1q_dup_u16((void *)a)": ("ld1r", "uint16x8", "uintptr"),
    "vshlq_n_u32(a, 7) | vshrq_n_u32(a, 25)": ("shl sri", "uint32x4", "uint32x4"),
    "vshlq_n_u64(a, 32) | vshrq_n_u64(a, 32)": ("rev64", "uint64x2", "uint64x2"),
}


def test_each_call_takes_just_its_instruction(build):
    lines = ["#include <arm_neon.h>"]
    for number, (call, (_, result, *types)) in enumerate(CASES.items()):
        parameters = ", ".join(f"{type}_t {name}" for type, name in zip(types, "abc", strict=False))
        lines.append(f"{result}_t f{number}({parameters}) {{ return ({result}_t)({call}); }}")
    binary = build.bitmill(build.bitcode("\n".join(lines), ARCHITECTURE))
    found = {
        call: " ".join(
            word
            for line in build.instructions(binary, f"f{number}")
            if (word := line.split()[0].replace("bsl", "bit")) not in ("mov", "ret")
        )
        for number, call in enumerate(CASES)
    }
    assert found == {call: row[0] for call, row in CASES.items()}
