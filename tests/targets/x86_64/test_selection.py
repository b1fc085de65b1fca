"""Selection uses the machine: each of these takes just the instructions named, in any order and any registers."""

import pytest

from tests.support.build import Build
from tests.support.targets import X86_64
from tests.support.x86_listing import selected

PRELUDE = """
typedef unsigned long word;
#define VECTOR(name, lane, lanes) typedef lane name __attribute__((ext_vector_type(lanes)))
VECTOR(u8x16, unsigned char, 16); VECTOR(i16x8, short, 8); VECTOR(i16x16, short, 16); VECTOR(bx16, _Bool, 16);
VECTOR(i32x4, int, 4); VECTOR(i32x8, int, 8); VECTOR(f32x4, float, 4);
#define CONVERT __builtin_convertvector
#define WIDE(a) CONVERT(a, i32x8)
#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max
static word table[8];
word *escape(void) { return table; }
void g(void);
"""
BASELINE = {
    # Addressing modes
    "word @(word *p) { return p[3]; }": "mov r, [r+24]",
    "word @(word *p, long i) { return p[i]; }": "mov r, [r+8*r]",
    "int @(int *p, long i) { return p[i + 5]; }": "mov r, [r+4*r+20]",
    "int @(int *p, long i) { return p[2 * i]; }": "mov r, [r+8*r]",
    "int @(int (*p)[3], long i) { return p[i][1]; }": "lea r, [r+2*r]; mov r, [r+4*r+4]",
    "word @(void) { return table[2]; }": "mov r, [rip]",
    "word @(long i) { return table[i]; }": "lea r, [rip]; mov r, [r+8*r]",
    "int *@(int *p, long i) { return p + i + 2; }": "lea r, [r+4*r+8]",
    "int @(int (*p)[14], long i) { return p[i][1]; }": "imul r, r, 56; mov r, [r+r+4]",
    "word @(word (*p)[2], unsigned i) { return p[i >> 7 & 255][0]; }": "shr r, 3; and r, 4080; mov r, [r+r]",
    "char *@(char *p, word n) { return p - n; }": "sub r, r",
    # Narrowing without SSE4.1
    "i16x8 @(i32x4 a, i32x4 b) { return CONVERT(__builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7) >> 12, i16x8); }": "pslld x, 4; psrad x, 16; pslld x, 4; psrad x, 16; packssdw x, x",
    "i32x4 @(i32x4 a, i32x4 b) { i32x4 c = __builtin_shufflevector(a, b, 0, 2, 4, 6); return c * c; }": "pmuludq x, x; pmuludq x, x; shufps x, x, 136",
    # Carries stay in the flags
    "void @(__int128 *p, __int128 a) { p[1] = *p + a; }": "add r, [r]; adc r, [r+8]; mov [r+16], r; mov [r+24], r",
    "word @(word a, word b, word c, word d) { return (((_BitInt(192))a << 64 | b) - ((_BitInt(192))c << 64 | d)) >> 128; }": (
        "mov r, 0; sub r, r; sbb r, r; sbb r, 0"
    ),
    "_Bool @(__int128 a, __int128 b) { return a < b; }": "sub r, r; sbb r, r; setl r; movzx r, r",
    "int @(unsigned a) { return 31 ^ __builtin_clz(a); }": "bsr r, r",
    # Bytes are joined before they cross to a vector register
    "u8x16 @(unsigned char *p) { u8x16 v; v.xyzw = (u8x16){p[0], p[3], p[6], p[9]}.xyzw; return v.xyzwxyzwxyzwxyzw; }": (
        "movzx r, [r]; movzx r, [r+3]; movzx r, [r+6]; movzx r, [r+9]; shl r, 8; shl r, 16; shl r, 24;"
        " or r, r; or r, r; or r, r; movd x, r; pshufd x, x, 0"
    ),
    # A load with one use is an operand of that use
    "word @(word a, word *p) { return a + p[1]; }": "add r, [r+8]",
    "word @(word a, word *p) { return *p ^ a; }": "xor r, [r]",
    "word @(word a, word *p) { return a - *p; }": "sub r, [r]",
    "word @(word a, word *p) { return *p * a; }": "imul r, [r]",
    "word @(word a, word *p) { return a / *p; }": "mov r, 0; div [r]",
    "long @(int *p) { return *p; }": "movsxd r, [r]",
    "long @(signed char *p) { return *p; }": "movsx r, [r]",
    "word @(unsigned short *p) { return *p; }": "movzx r, [r]",
    "double @(double a, double *p) { return *p * a; }": "mulsd x, [r]",
    "double @(int *p) { return *p; }": "xorps x, x; cvtsi2sd x, [r]",
    "double @(float *p) { return *p; }": "xorps x, x; cvtss2sd x, [r]",
    "i32x4 @(i32x4 a, i32x4 *p) { return *p + a; }": "paddd x, [r]",
    "int @(int (**p)(void)) { return p[2]() + 1; }": "add r, 8; call [r+16]; add r, 1; sub r, 8",
    "long @(int *p, int *q) { int a = *p; *q = a; return a; }": "movsxd r, [r]; mov [r], r",
    # But not past a store, with two uses, or where SSE would demand alignment
    "word @(word a, word *p, word *q) { word b = *p; *q = 0; return a ^ b; }": (
        "mov r, [r]; mov [r], 0; xor r, r"
    ),
    "word @(word a, word *p) { return (a ^ *p) * *p; }": "mov r, [r]; xor r, r; imul r, r",
    "i32x4 @(i32x4 a, char *p) { i32x4 b; __builtin_memcpy(&b, p, 16); return a + b; }": (
        "movups x, [r]; paddd x, x"
    ),
    # Constants are stored directly, and memory is updated in place
    "void @(int *p) { *p = 7; }": "mov [r], 7",
    "void @(word *p) { p[0] = p[2] = p[4] = 0; }": "mov r, 0; mov [r], r; mov [r+16], r; mov [r+32], r",
    "void @(float *p) { *p = 1; }": "mov [r], 1065353216",
    "void @(char *p) { p[0] = 1; p[3] = 0; p[1] = 2; p[2] = 0; }": "mov [r], 513",
    "void @(word *p, word a) { p[1] += a; }": "add [r+8], r",
    "void @(int *p, long i, int a) { p[i] -= a; }": "sub [r+4*r], r",
    "void @(char *p) { *p |= 4; }": "or [r], 4",
    "void @(int *p) { ++*p; }": "inc [r]",
    "void @(short *p) { --*p; }": "dec [r]",
    "void @(int **p) { *p += 3; }": "add [r], 12",
    "void @(word a) { table[1] ^= a; }": "xor [rip], r",
    "void @(word *p, word a) { *p = a - *p; }": "sub r, [r]; mov [r], r",
    "void @(_Atomic word *p, word a) { *p += a; }": "lock; add [r], r",
    "word @(_Atomic word *p, word a) { return __c11_atomic_fetch_add(p, a, 5); }": "lock; xadd [r], r",
    "void @(_Atomic word *p, word a) { *p = a; }": "xchg [r], r",
    # Arithmetic
    "word @(word a, word b) { return a + 4 * b; }": "lea r, [r+4*r]",
    "word @(word a, word b) { return a << 3 | (b & 7); }": "and r, 7; lea r, [r+8*r]",
    "word @(word a) { return 2 * a; }": "add r, r",
    "word @(word a) { return 9 * a; }": "lea r, [r+8*r]",
    "word @(word a) { return 1000 * a; }": "imul r, r, 1000",
    "word @(word a) { return -a; }": "neg r",
    "word @(word a) { return ~a; }": "not r",
    "word @(word a) { return a & 255; }": "movzx r, r",
    "word @(word a) { return a & 0x80000001; }": "and r, 2147483649",
    "word @(unsigned a, unsigned b) { return a ^ b; }": "xor r, r",
    "word @(word a, word b) { return a >> (b & 63); }": "shr r, r",
    "word @(word a) { return a << 10 | a >> 54; }": "rol r, 10",
    "unsigned @(unsigned a, unsigned b) { return __builtin_rotateright32(a, b); }": "ror r, r",
    "word @(word a) { return __builtin_bswap64(a); }": "bswap r",
    "int @(word a) { return __builtin_ctzl(a); }": "tzcnt r, r",
    "int @(unsigned a) { return __builtin_clz(a); }": "bsr r, r; xor r, 31",
    "word @(word a) { return a / 10; }": "movabs r, -3689348814741910323; mul r; shr r, 3",
    "long @(long a, long b, long *p) { *p = a % b; return a / b; }": "cqo; idiv r; mov [r], r",
    "unsigned __int128 @(word a, word b) { return (unsigned __int128)a * b; }": "mul r",
    "__int128 @(long a, long b) { return (__int128)a * b; }": "imul r",
    # A branch reads the flags of its comparison
    "void @(word a) { if (a) g(); }": "test r, r; jcc",
    "void @(long a) { if (a >= 0) g(); }": "test r, r; jcc",
    "void @(word a, word b) { if (a < b) g(); }": "cmp r, r; jcc",
    "void @(int *p) { if (*p > 5) g(); }": "cmp [r], 5; jcc",
    "void @(word *p, word a) { if (*p < a) g(); }": "cmp [r], r; jcc",
    "void @(word a) { if (a & 64) g(); }": "test r, 64; jcc",
    "void @(word a, word b) { if (a & b) g(); }": "test r, r; jcc",
    "void @(int *p) { if (*p & 0x30000) g(); }": "test [r+2], 3; jcc",
    "void @(word a) { if (a & 1ul << 40) g(); }": "bt r, 40; jcc",
    "void @(word a, word b) { if (a & 1ul << b) g(); }": "bt r, r; jcc",
    "void @(double a, double b) { if (a < b) g(); }": "ucomisd x, x; jcc",
    "void @(double a, double b) { if (a == b) g(); }": "ucomisd x, x; jcc; jcc",
    "void @(int a, int b) { if (a > 3 && b < 9) g(); }": "cmp r, 3; jcc; cmp r, 9; jcc",
    "int @(long a, long b) { return a < b; }": "cmp r, r; setl r; movzx r, r",
    "void @(word a) { if (a < 128) g(); }": "cmp r, 127; jcc",
    "void @(int *p) { if (--*p == 0) g(); }": "dec [r]; jcc",
    "void @(word *p, word a) { if (*p &= a) g(); }": "and [r], r; jcc",
    # A boolean of which only a byte is read is not widened
    "_Bool @(long a, long b) { return a < b; }": "cmp r, r; setl r",
    "void @(_Bool *p, long a, long b) { *p = (a < b) ^ (a == 7); }": (
        "cmp r, r; setl r; cmp r, 7; sete r; xor r, r; mov [r], r"
    ),
    "void @(_Bool a) { if (a) g(); }": "test r, r; jcc",
    "int @(_Bool a) { return a; }": "and r, 1",
    # Choices do not branch
    "word @(word a, word b) { return a < b ? a : b; }": "cmp r, r; cmov r, r",
    "word @(word a, word b, int c) { return c > 9 ? a : b; }": "cmp r, 9; cmov r, r",
    "word @(word a, word *p, int c) { word b = *p; return c ? a : b; }": "test r, r; cmov r, [r]",
    "word @(word a, word b, double x, double y) { return x < y ? a : b; }": "ucomisd x, x; cmov r, r",
    "word @(word a, word b) { return a < b ? a : 0; }": "mov r, 0; cmp r, r; cmov r, r",
    "int @(word a, word b) { return a < b ? 8 : 7; }": "cmp r, r; setb r; movzx r, r; add r, 7",
    "double @(double a, double b) { return a < b ? a : b; }": "minsd x, x",
    "float @(float a, float b) { return a > b ? a : b; }": "maxss x, x",
    # Flags that say enough already are not set again
    "void @(word a, word b, word *p) { a &= b; if (a) *p = a; }": "and r, r; jcc; mov [r], r",
    "void @(long a, long b, long *p) { a ^= b; if (a < 0) *p = a; }": "xor r, r; jcc; mov [r], r",
    "void @(volatile int *p, word n) { do *p = 1; while (--n); }": "mov [r], 1; add r, -1; jcc",
    "word @(word a, word b, word c, word d) { return (a < b ? c : d) + (a < b ? d : a); }": (
        "cmp r, r; cmov r, r; cmov r, r; add r, r"
    ),
    "void @(long a, long b, volatile int *p) { if (a < b) *p = 1; else if (a > b) p[1] = 2; }": (
        "cmp r, r; jcc; mov [r], 1; jcc; mov [r+4], 2"
    ),
    "word @(word a, word b, word c) { return c + (a < b); }": "cmp r, r; adc r, 0",
    "word @(word a, word b, word c) { word sum = a + b; return c + (sum < b) ^ sum; }": "add r, r; adc r, 0; xor r, r",
    "void @(long a, long b) { if (__builtin_add_overflow(a, b, &a)) g(); }": "add r, r; jcc",
    "void @(word a, word b) { if (__builtin_mul_overflow(a, b, &a)) g(); }": "mul r; jcc",
    # Floats
    "double @(double a) { return -a; }": "xorps x, [rip]",
    "float @(float a) { return __builtin_fabsf(a); }": "andps x, [rip]",
    "double @(double a) { return a * 2.5; }": "mulsd x, [rip]",
    "double @(double a) { return __builtin_sqrt(a); }": "sqrtsd x, x",
    "long @(double a) { return a; }": "cvttsd2si r, x",
    "double @(void) { return 0; }": "xorps x, x",
    # Vectors
    "i32x4 @(i32x4 a, i32x4 b) { return a & ~b; }": "pandn x, x",
    "i32x4 @(i32x4 a) { return a >> 3; }": "psrad x, 3",
    "i32x4 @(i32x4 a, i32x4 b) { return a < b; }": "pcmpgtd x, x",
    "i32x4 @(i32x4 a, i32x4 b, i32x4 c) { return c + ((a > b) & 1); }": "pcmpgtd x, x; psubd x, x",
    "i32x4 @(int a) { return (i32x4){a, a, a, a}; }": "movd x, r; pshufd x, x, 0",
    "i32x4 @(int a) { return (i32x4){a}; }": "movd x, r",
    "i32x4 @(int a, int b, int c, int d) { return (i32x4){a, b, c, d}; }": (
        "movd x, r; movd x, r; punpckldq x, x; movd x, r; movd x, r; punpckldq x, x; punpcklqdq x, x"
    ),
    "i32x4 @(i32x4 a) { return a.wzyx; }": "pshufd x, x, 27",
    "i32x4 @(i32x4 a, i32x4 b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); }": "punpckhdq x, x",
    "f32x4 @(f32x4 a, f32x4 b) { return __builtin_shufflevector(a, b, 0, 2, 5, 7); }": "shufps x, x, 216",
    "f32x4 @(f32x4 a, float b) { a[0] = b; return a; }": "movss x, x",
    "f32x4 @(f32x4 a, f32x4 b) { return a < b ? a : b; }": "minps x, x",
    "f32x4 @(i32x4 a) { return CONVERT(a, f32x4); }": "cvtdq2ps x, x",
    "i16x8 @(i16x8 a, short *p) { a[3] = *p; return a; }": "pinsrw x, [r], 3",
    "short @(i16x8 a) { return a[5]; }": "pextrw r, x, 5; movsx r, r",
    "i16x8 @(i16x8 a, i16x8 b) { return CONVERT(WIDE(a) * WIDE(b) >> 16, i16x8); }": "pmulhw x, x",
    "u8x16 @(u8x16 a, u8x16 b) { return CONVERT(CONVERT(a, i16x16) + CONVERT(b, i16x16) + 1 >> 1, u8x16); }": (
        "pavgb x, x"
    ),
    "u8x16 @(u8x16 a, u8x16 b) { return __builtin_elementwise_add_sat(a, b); }": "paddusb x, x",
    "i16x8 @(i32x8 *p) { return CONVERT(MIN(MAX(*p, (i32x8)-32768), (i32x8)32767), i16x8); }": (
        "movups x, [r]; packssdw x, [r+16]"
    ),
    "unsigned char @(u8x16 a) { return __builtin_reduce_add(a); }": (
        "xorps x, x; psadbw x, x; pshufd x, x, 238; paddq x, x; movq r, x; movzx r, r"
    ),
    "int @(u8x16 a, u8x16 b) { return __builtin_bit_cast(unsigned short, CONVERT(a == b, bx16)); }": (
        "pcmpeqb x, x; pmovmskb r, x"
    ),
}
# What a processor of level 3 adds.
EXTENDED = {
    "word @(word a, word b) { return a & ~b; }": "andn r, r, r",
    "word @(word a, word b) { return a & (1ul << b) - 1; }": "bzhi r, r, r",
    "word @(word *p, word b) { return *p >> b; }": "shrx r, [r], r",
    "word @(word a) { return __builtin_popcountl(a); }": "popcnt r, r",
    "word @(word a) { return a ? __builtin_clzl(a) : 64; }": "lzcnt r, r",
    "word @(word a) { return a ? __builtin_ctzl(a) : 64; }": "tzcnt r, r",
    "double @(double a) { return __builtin_floor(a); }": "vroundsd x, x, x, 9",
    "double @(double a, double b, double c) { return a * b + c; }": "vfmadd231sd x, x, x",
    "i32x4 @(i32x4 a, i32x4 b) { return a * b; }": "vpmulld x, x, x",
    "i32x4 @(i32x4 a, i32x4 b) { return MIN(a, b); }": "vpminsd x, x, x",
    "i32x4 @(i32x4 a) { return __builtin_elementwise_abs(a); }": "vpabsd x, x",
    "u8x16 @(u8x16 a) { return a.sfedcba9876543210; }": "vpshufb x, x, [rip]",
    "word @(word a) { return a & a - 1; }": "blsr r, r",
    "word @(word a) { return a & -a; }": "blsi r, r",
    "word @(word a) { return a ^ a - 1; }": "blsmsk r, r",
    "word @(word *p) { return *p >> 7 | *p << 57; }": "rorx r, [r], 7",
    "word @(word a, word b) { return (unsigned __int128)a * b >> 64; }": "mulx r, r, r",
    "void @(word *p, word *q) { *p = __builtin_bswap64(__builtin_bswap64(*q) + 9); }": "movbe r, [r]; add r, 9; movbe [r], r",
    "float @(_Float16 a) { return a; }": "vcvtph2ps x, x",
    "float @(float a, float b, float c) { return a <= b ? c : a; }": "vcmpless x, x, x; vblendvps x, x, x, x",
    "float @(float *p, float a, float b) { return __builtin_fmaf(-a, b, *p); }": "vfnmadd213ss x, x, [r]",
    'float @(float a, float b, float c) { _Pragma("clang fp contract(fast)") a *= b; return a - c; }': "vfmsub231ss x, x, x",
    "f32x4 @(f32x4 a) { return MIN(a, (f32x4)2); }": "vminps x, x, [rip]",
    "i32x8 @(i32x8 a, i32x8 *p) { return a << *p; }": "vpsllvd y, y, [r]",
    "i32x8 @(i32x8 a, i32x8 b, i32x8 c) { return c < 0 ? a : b; }": "vblendvps y, y, y, y",
    "i32x8 @(int *p) { return (i32x8)*p; }": "vpbroadcastd y, [r]",
    "i32x8 @(u8x16 *p) { return WIDE(p->hi); }": "vpmovzxbd y, [r+8]",
    "i32x8 @(i32x8 a, i32x8 b) { return __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14); }": "vshufps y, y, y, 136; vpermq y, y, 216",
    "i32x8 @(i16x16 a, i16x16 b) { return WIDE(a.even) * WIDE(b.even) + WIDE(a.odd) * WIDE(b.odd); }": "vpmaddwd y, y, y",
    "u8x16 @(i16x16 a) { return CONVERT(MIN(MAX(a, (i16x16)0), (i16x16)255), u8x16); }": "vextractf128 x, y, 1; vpackuswb x, x, x; vzeroupper",
}
# Shapes that clang would rewrite. Each computes %r from %a, %b and %c.
IN_IR = {
    "%s = add i64 %a, %b; %r = add i64 %s, 9": "lea r, [r+r+9]",
    "%t = shl i64 %b, 3; %s = add i64 %a, %t; %r = add i64 %s, -3": "lea r, [r+8*r-3]",
    "%t = icmp ult i64 %a, %b; %s = zext i1 %t to i64; %r = sub i64 %c, %s": "cmp r, r; sbb r, 0",
    "%s = sub i64 %a, %b; %t = icmp eq i64 %s, 0; %r = select i1 %t, i64 %c, i64 %s": "sub r, r; cmov r, r",
    "%s = mul i64 %a, %b; %r = xor i64 %a, %c": "xor r, r",
}


def in_c(build, cases, *flags):
    source = "\n".join(case.replace("@", f"f{number}") for number, case in enumerate(cases))
    return build.bitcode(PRELUDE + source, "-w", "-fno-unroll-loops", "-fno-math-errno", *flags)


def in_ir(build, cases):
    functions = [
        f"define i64 @f{number}(i64 %a, i64 %b, i64 %c) {{; {case}; ret i64 %r; }}"
        for number, case in enumerate(cases)
    ]
    return build.bitcode("; ".join(functions).replace("; ", "\n"), language="ll")


def listings(build, cases, module):
    code = build.bitmill(module)
    return {case: selected(build.instructions(code, f"f{number}")) for number, case in enumerate(cases)}


@pytest.fixture(scope="module")
def chosen(tmp_path_factory):
    build = Build(X86_64, tmp_path_factory.mktemp("selection"))
    return {
        **listings(build, BASELINE, in_c(build, BASELINE)),
        **listings(build, EXTENDED, in_c(build, EXTENDED, "-march=x86-64-v3")),
        **listings(build, IN_IR, in_ir(build, IN_IR)),
    }


@pytest.mark.parametrize(("case", "wanted"), [*BASELINE.items(), *EXTENDED.items(), *IN_IR.items()])
def test_function_takes_just_these_instructions(chosen, case, wanted):
    assert sorted(chosen[case]) == sorted(wanted.split("; "))
