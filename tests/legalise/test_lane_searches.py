"""What the vectoriser emits for loops that leave early, keep a last match, or mask their tail.

The answers are worked out here, because llc 22 picks the wrong lane for `extract.last.active`.
"""

SEARCH = r"""
@format = private constant [20 x i8] c"%ld %d %d %d %d %d\0A\00"
declare i32 @printf(ptr, ...)

define void @search(i16 %bits) {
  %mask = bitcast i16 %bits to <16 x i1>
  %first = call i64 @llvm.experimental.cttz.elts.i64.v16i1(<16 x i1> %mask, i1 false)
  %nibble = trunc i16 %bits to i4
  %short = bitcast i4 %nibble to <4 x i1>
  %first_short = call i32 @llvm.experimental.cttz.elts.i32.v4i1(<4 x i1> %short, i1 false)
  %numbers = select <4 x i1> %short, <4 x i32> <i32 2, i32 4, i32 6, i32 8>, <4 x i32> zeroinitializer
  %first_number = call i32 @llvm.experimental.cttz.elts.i32.v4i32(<4 x i32> %numbers, i1 false)
  %lanes = bitcast i128 u0x0f0e0d0c0b0a09080706050403020100 to <16 x i8>
  %lane = call i8 @llvm.experimental.vector.extract.last.active.v16i8(
      <16 x i8> %lanes, <16 x i1> %mask, i8 -1)
  %last = sext i8 %lane to i32
  %start = sext i16 %bits to i64
  %low = call <8 x i1> @llvm.get.active.lane.mask.v8i1.i64(i64 %start, i64 12)
  %high = call <8 x i1> @llvm.get.active.lane.mask.v8i1.i64(i64 %start, i64 -1)
  %low_bits = bitcast <8 x i1> %low to i8
  %high_bits = bitcast <8 x i1> %high to i8
  %low_wide = zext i8 %low_bits to i32
  %high_wide = zext i8 %high_bits to i32
  call i32 (ptr, ...) @printf(ptr @format, i64 %first, i32 %first_short, i32 %first_number,
      i32 %last, i32 %low_wide, i32 %high_wide)
  ret void
}
"""
MASKS = [0, 1, 6, 8, 512, -4, -32768]


def expected(bits):
    on = [lane for lane in range(16) if bits >> lane & 1]
    start = bits % 2**64
    below = [sum(1 << lane for lane in range(8) if start + lane < limit) for limit in (12, 2**64 - 1)]
    return [min([*on, 16]), min([*on, 4]), min([*on, 4]), max([*on, -1]), *below]


def test_first_and_last_lanes_and_tail_masks(build):
    calls = "".join(f"call void @search(i16 {bits})\n" for bits in MASKS)
    module = build.bitcode(f"{SEARCH}define i32 @main() {{\n{calls}ret i32 0\n}}", language="ll")
    lines = build.run(build.bitmill(module)).output.splitlines()
    assert [[int(word) for word in line.split()] for line in lines] == [expected(bits) for bits in MASKS]
