"""Short sequences that are compiled as a whole, operations on memory, and the targets' own intrinsics."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from random import Random

from tests.suites.operations.catalogue import I8, I32, I64, Operation, catalogue
from tests.suites.operations.values import Shape
from tests.support.targets import X86_64, Target

BYTES, SHORTS, INTS, LONGS = (Shape(f"i{bits}", 128 // bits) for bits in (8, 16, 32, 64))
FLOATS, DOUBLES = Shape("float", 4), Shape("double", 2)
_RECENT_FEATURES = "+ssse3,+sse4.1,+sse4.2,+crc32,+avx,+avx2,+fma,+bmi2,+aes,+pclmul"
_UPDATES = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat"


def idioms(target: Target) -> list[Operation]:
    """Return them all."""
    intrinsics = _sse() if target == X86_64 else []
    return [*_promoted(), *_by_constants(), *_atomics(), *_bulk_memory(), *_bytewise(), *intrinsics]


def extensions(target: Target) -> list[Operation]:
    """Return the operations that compile differently for a recent x86-64 processor, to be compiled for one."""
    differs = r"= (mul|icmp (eq|ugt|slt)|shufflevector) <|llvm\.([su]m..|abs|fma|fmuladd|floor|ceil|trunc|r\w+n|\w+int)\("
    usual = [
        one
        for one in catalogue(target)
        if re.search(differs, one.body) and one.result.bits in (8, 16, 32, 64)
    ]
    chosen = [*usual, *_later_intrinsics()] if target == X86_64 else []
    return [replace(operation, features=_RECENT_FEATURES) for operation in chosen]


def _promoted() -> Iterator[Operation]:
    for bits, factor, lanes in product((8, 16, 32), (2, 4), (4, 16)):
        narrow, wide = Shape(f"i{bits}", lanes), Shape(f"i{bits * factor}", lanes)
        if wide.bits > 64:
            continue
        pair = (narrow, narrow)
        start = f"%x = zext {narrow} %a to {wide}\n%y = zext {narrow} %b to {wide}\n"
        end = f"\n%r = trunc {wide} %w to {narrow}"
        for rounding in (0, 1):
            total = f"%s = add {wide} %x, splat ({wide.scalar} {rounding})\n%t = add {wide} %s, %y"
            yield Operation(
                f"{start}{total}\n%w = lshr {wide} %t, splat ({wide.scalar} 1){end}", narrow, pair
            )
        distance = f"%d = sub {wide} %x, %y\n%r = call {wide} @llvm.abs({wide} %d, i1 false)"
        yield Operation(start + distance, wide, pair)
        for name, divisor in product(("udiv", "sdiv", "urem", "srem"), (7, 255)):
            yield Operation(f"{start}%r = {name} {wide} %x, splat ({wide.scalar} {divisor})", wide, pair)
        for low, high in ((0, (1 << bits) - 1), (-1 << (bits - 1), (1 << (bits - 1)) - 1)):
            upper = f"%m = call {wide} @llvm.smin({wide} %a, {wide} splat ({wide.scalar} {high}))"
            lower = f"%w = call {wide} @llvm.smax({wide} %m, {wide} splat ({wide.scalar} {low}))"
            yield Operation(f"{upper}\n{lower}{end}", narrow, (wide,))
        for extension, name in product(("zext", "sext"), ("mul", "add")):
            scalar = f"%e = {extension} {narrow.scalar} %c to {wide.scalar}"
            first = f"%f = insertelement {wide} poison, {wide.scalar} %e, i32 0"
            splat = f"%s = shufflevector {wide} %f, {wide} poison, {wide.of('i32')} zeroinitializer"
            use = f"br label %later\nlater:\n%m = icmp ult {wide} %y, %s\n%p = {name} {wide} %x, %s"
            body = f"{start}{scalar}\n{first}\n{splat}\n{use}\n%r = select {wide.of('i1')} %m, {wide} %p, {wide} %x"
            yield Operation(body, wide, (*pair, Shape(narrow.scalar)))
    for shape, negated in product((Shape("double"), FLOATS), ("a", "b", "c")):
        arguments = ", ".join(f"{shape} %{'n' if name == negated else name}" for name in "abc")
        yield Operation(
            f"%n = fneg {shape} %{negated}\n%r = call {shape} @llvm.fmuladd({arguments})", shape, (shape,) * 3
        )


def _by_constants() -> Iterator[Operation]:
    divisors = (2, 3, 7, 10, 14, 16, 100, 641, 1000003, -3, -7, -8)
    for shape, name, divisor in product(
        (I32, I64, Shape("i128")), ("udiv", "sdiv", "urem", "srem"), divisors
    ):
        yield Operation(f"%r = {name} {shape} %a, {divisor}", shape, (shape,))
    for shape, divisor in product((I32, I64, LONGS), (3, 12, 24, -6)):
        factor = shape.literal([divisor] * shape.count)
        small = f"%s = ashr {shape} %a, {shape.literal([6] * shape.count)}\n%p = mul {shape} %s, {factor}"
        yield Operation(f"{small}\n%r = sdiv exact {shape} %p, {factor}", shape, (shape,))


def _atomics() -> Iterator[Operation]:
    for shape in (I8, Shape("i16"), I32, I64, Shape("float"), Shape("double")):
        names = ("xchg", "fadd", "fsub") if shape.is_float else _UPDATES.split()
        for name in names:
            update = f"atomicrmw {name} ptr %in, {shape} %b seq_cst"
            yield Operation(f"%r = {update}", shape, (shape, shape))
            reread = f"%r = load atomic {shape}, ptr %in acquire, align {shape.bits // 8}"
            yield Operation(f"%old = {update}\n{reread}", shape, (shape, shape))
        if not shape.is_float:
            swap = f"%p = cmpxchg ptr %in, {shape} %b, {shape} %c acq_rel acquire"
            yield Operation(f"{swap}\n%r = extractvalue {{{shape}, i1}} %p, 1", Shape("i1"), (shape,) * 3)
            yield Operation(f"{swap}\n%r = load {shape}, ptr %in", shape, (shape,) * 3)


def _bulk_memory() -> Iterator[Operation]:
    block = Shape("i8", 128)
    for size in (0, 1, 3, 7, 8, 13, 16, 23, 31, 48, 100, 127):
        for name in ("memcpy", "memcpy.inline"):
            copy = f"call void @llvm.{name}(ptr %in, ptr %in.b, i64 {size}, i1 false)"
            yield Operation(f"{copy}\n%r = load {block}, ptr %in, align 1", block, (block, block))
        move = f"%to = getelementptr i8, ptr %in, i64 1\ncall void @llvm.memmove(ptr %to, ptr %in, i64 {size}, i1 0)"
        yield Operation(f"{move}\n%r = load {block}, ptr %in, align 1", block, (block,))
        for volatile in (0, 1):
            fill = f"call void @llvm.memset(ptr %in, i8 %b, i64 {size}, i1 {volatile})"
            yield Operation(f"{fill}\n%r = load {block}, ptr %in, align 1", block, (block, I8))


def _bytewise() -> Iterator[Operation]:
    """Neighbouring narrow accesses in every order, some of which must not merge."""
    random = Random(0)
    block = Shape("i8", 32)
    for count, bits, _ in product((2, 3, 4, 8), (8, 8, 16), range(8)):
        if count * bits > 64:
            continue
        start = random.choice([0, random.randint(0, 64 - count * bits)])
        shifts = [start + n * bits for n in range(count)][:: random.choice([1, -1])]
        places = [(1 + n * bits // 8, shift) for n, shift in enumerate(shifts)]
        random.shuffle(places)
        stores, loads = [], ["%u0 = or i64 0, 0"]
        constant = random.random() < 0.3
        for n, (offset, shift) in enumerate(places):
            address = f"%p{n} = getelementptr i8, ptr %in, i64 {offset}\n"
            piece = f"%s{n} = {random.choice(['lshr', 'ashr'])} i64 %b, {shift}\n%t{n} = trunc i64 %s{n} to i{bits}\n"
            stored = random.randrange(-100, 100) if constant else f"%t{n}"
            stores.append(f"{address}{piece}store i{bits} {stored}, ptr %p{n}, align 1")
            load = f"%l{n} = load i{bits}, ptr %p{n}, align 1\n%z{n} = zext i{bits} %l{n} to i64\n"
            loads.append(f"{address}{load}%s{n} = shl i64 %z{n}, {shift}\n%u{n + 1} = or i64 %u{n}, %s{n}")
        if random.random() < 0.3:
            clash = "%at = getelementptr i8, ptr %in, i64 2\n%old = load i8, ptr %at\n%new = add i8 %old, 3\n"
            for steps in (stores, loads):
                steps.insert(random.randint(1, count), clash + "store i8 %new, ptr %at")
        yield Operation("\n".join([*stores, f"%r = load {block}, ptr %in, align 1"]), block, (block, I64))
        yield Operation("\n".join([*loads, f"%r = freeze i64 %u{count}"]), I64, (block,))
    for shape, stride in product((Shape("i8", 64), Shape("i16", 32), Shape("i32", 16)), (3, 4, 8)):
        picks = list(range(random.randrange(stride), shape.lanes, stride))
        result = Shape(shape.scalar, len(picks))
        mask = f"{result.of('i32')} {result.of('i32').literal(picks)}"
        yield Operation(f"%r = shufflevector {shape} %a, {shape} poison, {mask}", result, (shape,))


def _intrinsic(name: str, result: Shape, *operands: Shape, extra: str = "") -> Operation:
    arguments = ", ".join(f"{shape} %{letter}" for shape, letter in zip(operands, "abc", strict=False))
    return Operation(f"%r = call {result} @llvm.{name}({arguments}{extra})", result, operands)


def _sse() -> Iterator[Operation]:
    for name, result, operand in (
        ("packsswb.128", BYTES, SHORTS),
        ("packuswb.128", BYTES, SHORTS),
        ("packssdw.128", SHORTS, INTS),
        ("pavg.b", BYTES, BYTES),
        ("pavg.w", SHORTS, SHORTS),
        ("pmadd.wd", INTS, SHORTS),
        ("pmulh.w", SHORTS, SHORTS),
        ("pmulhu.w", SHORTS, SHORTS),
        ("psad.bw", LONGS, BYTES),
    ):
        yield _intrinsic(f"x86.sse2.{name}", result, operand, operand)
    for direction, (letter, shape) in product(("ll", "rl", "ra"), (("w", SHORTS), ("d", INTS), ("q", LONGS))):
        if direction + letter != "raq":
            yield _intrinsic(f"x86.sse2.ps{direction}.{letter}", shape, shape, shape)
            yield _intrinsic(f"x86.sse2.ps{direction}i.{letter}", shape, shape, I32)
    for family, letter, shape in (("sse", "s", FLOATS), ("sse2", "d", DOUBLES)):
        for form in "ps":
            yield from (
                _intrinsic(f"x86.{family}.{name}.{form}{letter}", shape, shape, shape)
                for name in ("min", "max")
            )
            yield _intrinsic(f"x86.{family}.cmp.{form}{letter}", shape, shape, shape, extra=", i8 2")
        yield _intrinsic(f"x86.{family}.movmsk.p{letter}", I32, shape)
        for verb in ("cvt", "cvtt"):
            yield _intrinsic(f"x86.{family}.{verb}s{letter}2si", I32, shape)
            yield _intrinsic(f"x86.{family}.{verb}s{letter}2si64", I64, shape)
            yield _intrinsic(f"x86.sse2.{verb}p{letter}2dq", INTS, shape)
    yield _intrinsic("x86.sse2.pmovmskb.128", I32, BYTES)
    yield _intrinsic("x86.sse2.cvtpd2ps", FLOATS, DOUBLES)
    yield _intrinsic("x86.sse2.cvtsd2ss", FLOATS, FLOATS, DOUBLES)
    yield from (_intrinsic(f"x86.sse.{name}.ps", FLOATS, FLOATS) for name in ("rcp", "rsqrt"))
    for name, member in product(("addcarry", "subborrow"), (0, 1)):
        call = f"%p = call {{i8, i64}} @llvm.x86.{name}.64(i8 %a, i64 %b, i64 %c)"
        yield Operation(
            f"{call}\n%r = extractvalue {{i8, i64}} %p, {member}", I64 if member else I8, (I8, I64, I64)
        )


def _later_intrinsics() -> Iterator[Operation]:
    alike = {"pshuf.b": BYTES, "psign.b": BYTES, "psign.w": SHORTS, "psign.d": INTS, "pmul.hr.sw": SHORTS}
    for verb in ("phadd", "phsub"):
        alike |= {f"{verb}.w": SHORTS, f"{verb}.sw": SHORTS, f"{verb}.d": INTS}
    for name, shape in alike.items():
        yield _intrinsic(f"x86.ssse3.{name}.128", shape, shape, shape)
        yield _intrinsic(f"x86.avx2.{name}", *[Shape(shape.scalar, 2 * shape.lanes)] * 3)
    for letter, shape in (("s", FLOATS), ("d", DOUBLES)):
        yield from (
            _intrinsic(f"x86.sse3.{name}.p{letter}", shape, shape, shape) for name in ("hadd", "addsub")
        )
        yield _intrinsic(f"x86.sse41.round.p{letter}", shape, shape, extra=", i32 9")
        yield _intrinsic(f"x86.sse41.round.s{letter}", shape, shape, shape, extra=", i32 10")
        yield _intrinsic(f"x86.sse41.dpp{letter}", shape, shape, shape, extra=", i8 -13")
        yield _intrinsic(f"x86.avx.max.p{letter}.256", *[Shape(shape.scalar, 2 * shape.lanes)] * 3)
    for name in ("aesenc", "aesenclast", "aesdec", "aesdeclast"):
        yield _intrinsic(f"x86.aesni.{name}", LONGS, LONGS, LONGS)
    for shape in (I8, Shape("i16"), I32):
        yield _intrinsic(f"x86.sse42.crc32.32.{shape.bits}", I32, I32, shape)
    for name, shape in product(("pdep", "pext"), (I32, I64)):
        yield _intrinsic(f"x86.bmi.{name}.{shape.bits}", shape, shape, shape)
    yield _intrinsic("x86.sse42.crc32.64.64", I64, I64, I64)
    yield _intrinsic("x86.aesni.aesimc", LONGS, LONGS)
    yield _intrinsic("x86.aesni.aeskeygenassist", LONGS, LONGS, extra=", i8 27")
    yield _intrinsic("x86.pclmulqdq", LONGS, LONGS, LONGS, extra=", i8 16")
    yield _intrinsic("x86.ssse3.pmadd.ub.sw.128", SHORTS, BYTES, BYTES)
    yield _intrinsic("x86.sse41.packusdw", SHORTS, INTS, INTS)
    yield _intrinsic("x86.sse41.phminposuw", SHORTS, SHORTS)
    yield _intrinsic("x86.sse41.mpsadbw", SHORTS, BYTES, BYTES, extra=", i8 5")
    yield _intrinsic("x86.avx2.packuswb", Shape("i8", 32), Shape("i16", 16), Shape("i16", 16))
    yield _intrinsic("x86.avx2.psrai.w", Shape("i16", 16), Shape("i16", 16), I32)
    yield _intrinsic("x86.avx2.pmovmskb", I32, Shape("i8", 32))
