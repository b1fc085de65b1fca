"""Vectors whose lanes are not whole bytes lie in memory as one integer of all their bits."""

import pytest

from tests.support.reference import bitcode

BYTES = bytes.fromhex("8e7766554433221fefcdab896745238111223344f5")
MODULE = """
    @bytes = global [{size} x i8] [{members}], align 16
    define i64 @lane() {{
        %all = load volatile <{count} x i{bits}>, ptr @bytes, align 16
        %splat = shufflevector <{count} x i{bits}> %all, <{count} x i{bits}> poison, <16 x i32> splat (i32 {lane})
        %wide = zext <16 x i{bits}> %splat to <16 x i64>
        %sum = call i64 @llvm.vector.reduce.add(<16 x i64> %wide)
        ret i64 %sum
    }}
"""
MAIN = '#include <stdio.h>\nlong lane(void); int main(void) { printf("%ld", lane()); }'


@pytest.mark.parametrize(
    ("count", "bits", "lane"), [(1, 1, 0), (3, 1, 0), (6, 28, 2), (12, 14, 9), (5, 7, 4)]
)
def test_a_lane_is_its_own_bits_and_no_others(build, target, count, bits, lane):
    members = ", ".join(f"i8 {byte}" for byte in BYTES)
    text = MODULE.format(size=len(BYTES), members=members, count=count, bits=bits, lane=lane)
    objects = build.bitmill(build.bitcode(text, language="ll")), build.llc(bitcode(target, MAIN))
    assert int(build.run(*objects).output) == 16 * (
        int.from_bytes(BYTES, "little") >> lane * bits & 2**bits - 1
    )


def test_odd_and_single_lanes_are_not_taken_for_whole_registers(build, target):
    text = """
        @x = global i16 -1234
        define i64 @lane() {
            %x = load volatile i16, ptr @x
            %odd = trunc i16 %x to i13
            %one = insertelement <2 x i13> zeroinitializer, i13 %odd, i32 0
            %both = shufflevector <2 x i13> %one, <2 x i13> poison, <2 x i32> zeroinitializer
            %same = shufflevector <2 x i13> %both, <2 x i13> poison, <2 x i32> <i32 0, i32 1>
            %wide = zext <2 x i13> %same to <2 x i16>
            %second = shufflevector <2 x i16> %wide, <2 x i16> poison, <1 x i32> <i32 1>
            %long = sext <1 x i16> %second to <1 x i32>
            %product = mul <1 x i32> %long, splat (i32 3)
            %bits = bitcast <1 x i32> %product to i32
            %result = sext i32 %bits to i64
            ret i64 %result
        }
    """
    objects = build.bitmill(build.bitcode(text, language="ll")), build.llc(bitcode(target, MAIN))
    assert int(build.run(*objects).output) == -1234 % 2**13 * 3
