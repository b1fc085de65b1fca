"""Random signatures that only IR can state, called from bitmill's code into LLVM's and from LLVM's into bitmill's.

They have first-class aggregates, odd integers and vectors, many results, and every convention. Each scalar has its
own value, which the side that receives it checks. The caller also checks values that it keeps across the call.
"""

import random
import re
from dataclasses import dataclass
from functools import partial

from tests.suites.batch import usual_cpu
from tests.suites.case import Case, Subject
from tests.support.reference import bitcode, llc
from tests.support.targets import X86_64, Target

COUNT = 150
FUNCTIONS = 12
KEPT = 10  # values of each register bank that live across a call
MOST_SCALARS = 20  # in one type

CONVENTIONS = ("ccc", "ccc", "ccc", "fastcc", "fastcc", "preserve_mostcc")
VARIANTS = ("tailcc", "preserve_nonecc", "win64cc")
INTEGER_BITS = (1, 7, 8, 16, 24, 32, 32, 48, 64, 64, 65, 96, 128, 128, 128, 129, 192, 256)
LANE_BITS = (1, 4, 8, 8, 16, 16, 24, 32, 32, 64, 64, 128)
LANE_COUNTS = (1, 2, 2, 3, 4, 4, 5, 6, 8, 16)
FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "fp128": 128, "x86_fp80": 80}

CHECK = """
@zero = global i64 0
@failed = global i32 0
@format = private constant [26 x i8] c"%d.%d: %llx is not %llx\\0A\\00\\00"
declare i32 @printf(ptr, ...)
define void @check(i32 %function, i32 %line, i64 %have, i64 %want) noinline {
  %same = icmp eq i64 %have, %want
  br i1 %same, label %done, label %report
report:
  call i32 (ptr, ...) @printf(ptr @format, i32 %function, i32 %line, i64 %have, i64 %want)
  store i32 1, ptr @failed
  br label %done
done:
  ret void
}
"""
IMPORTS = "@zero = external global i64\ndeclare void @check(i32, i32, i64, i64)\n"


@dataclass(frozen=True)
class Type:
    """An IR type: a scalar of so many bits, or a vector or an aggregate of some members."""

    name: str
    bits: int = 0
    members: tuple["Type", ...] = ()

    @property
    def is_vector(self) -> bool:
        return self.name.startswith("<") and not self.name.startswith("<{")

    @property
    def scalars(self) -> list["Type"]:
        return [self] if self.bits else [scalar for member in self.members for scalar in member.scalars]


def integer(bits: int) -> Type:
    return Type(f"i{bits}", bits)


def floating(name: str) -> Type:
    return Type(name, FLOAT_BITS[name])


def vector(lane: Type, count: int) -> Type:
    return Type(f"<{count} x {lane.name}>", members=(lane,) * count)


def array(member: Type, count: int) -> Type:
    return Type(f"[{count} x {member.name}]", members=(member,) * count)


def struct(members: list[Type], packed: bool = False) -> Type:
    name = f"{{{', '.join(member.name for member in members)}}}"
    return Type(f"<{name}>" if packed else name, members=tuple(members))


POINTER = Type("ptr", 64)


@dataclass(frozen=True)
class Signature:
    """The type of a function. A `byval` parameter is listed as the type that it points to."""

    convention: str
    result: Type
    result_attribute: str
    parameters: list[Type]
    attributes: list[str]
    variadic: bool = False


class Body:
    """The instructions of one function. A seed stands for the bits of all the scalars of a value."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.lines = ["%zero = load volatile i64, ptr @zero"]

    def emit(self, instruction: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {instruction}")
        return f"%v{len(self.lines) - 1}"

    def make(self, kind: Type, source: random.Random) -> str:
        """Compute a value at run time, with junk above any narrow integer."""
        if not kind.bits:
            whole = "zeroinitializer"
            for index, member in enumerate(kind.members):
                verb, position = ("insertelement", "i32 ") if kind.is_vector else ("insertvalue", "")
                part = self.make(member, source)
                whole = self.emit(f"{verb} {kind.name} {whole}, {member.name} {part}, {position}{index}")
            return whole
        wide = _words(kind) * 64
        mixed = self.emit(f"xor i{wide} {self._resize('%zero', 64, wide)}, {_pattern(kind, source)}")
        bits = self._resize(mixed, wide, kind.bits)
        return self.emit(f"{'inttoptr' if kind is POINTER else 'bitcast'} i{kind.bits} {bits} to {kind.name}")

    def check(self, kind: Type, value: str, source: random.Random, signed: bool = False) -> None:
        """Check a value that `make` computed from the same random numbers."""
        for index, member in enumerate(kind.members):
            verb, position = ("extractelement", "i32 ") if kind.is_vector else ("extractvalue", "")
            self.check(member, self.emit(f"{verb} {kind.name} {value}, {position}{index}"), source)
        if not kind.bits:
            return
        wanted, wide = _pattern(kind, source) % (1 << kind.bits), _words(kind) * 64
        wanted -= (wanted >> (kind.bits - 1) << kind.bits) if signed else 0
        bits = self.emit(
            f"{'ptrtoint' if kind is POINTER else 'bitcast'} {kind.name} {value} to i{kind.bits}"
        )
        bits = self._resize(bits, kind.bits, wide, signed)
        for shift in range(0, wide, 64):
            word = self._resize(self.emit(f"lshr i{wide} {bits}, {shift}"), wide, 64)
            place = f"i32 {self.number}, i32 {len(self.lines)}"
            self.lines.append(f"call void @check({place}, i64 {word}, i64 {(wanted >> shift) % (1 << 64)})")

    def _resize(self, value: str, old: int, new: int, signed: bool = False) -> str:
        verb = "trunc" if new < old else "sext" if signed else "zext"
        return value if old == new else self.emit(f"{verb} i{old} {value} to i{new}")


def _words(scalar: Type) -> int:
    return -(-scalar.bits // 64)


def _pattern(scalar: Type, source: random.Random) -> int:
    """Floats are normal numbers, which no trip through the x87 stack or another format changes."""
    pattern = source.getrandbits(64 * _words(scalar))
    if scalar.name in FLOAT_BITS:
        pattern = pattern & ~(1 << scalar.bits - 2) | 1 << scalar.bits - 3
    return pattern | 1 << 63 if scalar.name == "x86_fp80" else pattern


class Generator:
    """Writes a caller and a callee that agree on the signatures added to it."""

    def __init__(self, target: Target, seed: int, convention: str = "") -> None:
        self.convention = convention  # of every function, unless each is to draw one
        self.target = target
        self.random = random.Random(seed)
        self.callees: list[str] = []
        self.callers: list[str] = []
        self.count = 0

    def callee(self) -> str:
        return "\n".join([IMPORTS, *self.callees])

    def caller(self) -> str:
        calls = "".join(f"call void @call{number}()\n" for number in range(self.count))
        main = f"define i32 @main() {{\n{calls}%status = load i32, ptr @failed\nret i32 %status\n}}"
        return "\n".join([CHECK, *self.callers, main])

    def random_signature(self) -> Signature:
        choose = self.random
        convention = choose.choice([*CONVENTIONS, "coldcc"] if self.target == X86_64 else CONVENTIONS)
        convention = self.convention or convention
        most_words = {"preserve_nonecc": 14 if self.target == X86_64 else 26, "win64cc": 5}.get(convention, 8)
        # Words and doubles first, so that the unusual types meet the last registers.
        kinds = [integer(64)] * choose.randrange(most_words) + [floating("double")] * choose.choice(
            (0, 0, 5, 6, 7, 8)
        )
        palette = [self._type(2) for _ in range(choose.randint(1, 3))]
        if (
            convention == "tailcc" and self.target == X86_64
        ):  # LLVM misplaces arguments that are aligned beyond a word
            palette = [integer(choose.choice((1, 8, 16, 64))), floating("double"), POINTER]
        kinds += [*choose.choices(palette, k=choose.randint(1, 4)), integer(32), floating("float")]
        result = self._type(2, choose.random() < 0.6)
        if convention == "preserve_nonecc" and self.target != X86_64:  # LLVM crashes on a hidden pointer
            result = choose.choice((self._integer, self._float))()
        if convention == "coldcc":  # LLVM restores the registers of other results
            result = integer(choose.choice((8, 32, 64)))
        passing = [self._passing(kind) for kind in kinds]
        if choose.random() < 0.15 and convention != "preserve_nonecc":
            kinds, passing = [POINTER, *kinds], ["nest", *passing]
        may_vary = convention == "ccc" or (convention == "win64cc" and self.target == X86_64)
        variadic = may_vary and choose.random() < 0.2
        return Signature(convention, result, self._extension(result), kinds, passing, variadic)

    def add(self, signature: Signature) -> None:
        """Write a function and a call of it."""
        number, convention, result = self.count, signature.convention, signature.result
        self.count += 1
        kinds, passing = signature.parameters, signature.attributes
        returned = f"{signature.result_attribute} {result.name}"
        names = ["ptr" if "byval" in how else kind.name for kind, how in zip(kinds, passing, strict=True)]
        parameters = [f"{name} {how}" for name, how in zip(names, passing, strict=True)]
        rest = ", ..." if signature.variadic else ""
        seed = self.random.getrandbits(32)

        callee, source = Body(number), random.Random(seed)
        for index, kind in enumerate(kinds):
            value = f"%a{index}"
            if "byval" in passing[index]:
                value = callee.emit(f"load {kind.name}, ptr {value}, align 1")
            callee.check(kind, value, source, passing[index] == "signext")
        callee.lines.append(f"ret {result.name} {callee.make(result, source)}")
        named = ", ".join(f"{parameter} %a{index}" for index, parameter in enumerate(parameters))
        self.callees += [f"define {convention} {returned} @f{number}({named}{rest}) {{", *callee.lines, "}"]

        caller, source = Body(number), random.Random(seed)
        kept = [(kind, caller.emit(f"load volatile {kind}, ptr @zero")) for kind in ("i64", "double") * KEPT]
        arguments = []
        for kind, parameter in zip(kinds, parameters, strict=True):
            value = caller.make(kind, source)
            if "byval" in parameter:
                stored, value = value, caller.emit(f"alloca {kind.name}, align 256")
                caller.lines.append(f"store {kind.name} {stored}, ptr {value}")
            arguments.append(f"{parameter} {value}")
        prototype = f"{returned} ({', '.join(names)}{rest})"
        value = caller.emit(f"call {convention} {prototype} @f{number}({', '.join(arguments)})")
        union = "0"
        for kind, name in kept:
            union = caller.emit(f"or i64 {union}, {caller.emit(f'bitcast {kind} {name} to i64')}")
        caller.lines.append(f"call void @check(i32 {number}, i32 0, i64 {union}, i64 0)")
        caller.check(result, value, source, returned.startswith("signext"))
        self.callers.append(f"declare {convention} {returned} @f{number}({', '.join(parameters)}{rest})")
        self.callers += [f"define void @call{number}() noinline {{", *caller.lines, "ret void\n}"]

    def _passing(self, kind: Type) -> str:
        crashes_llvm = self.convention == "preserve_nonecc" and self.target != X86_64
        if kind.bits or self.random.random() < 0.8 or crashes_llvm:
            return self._extension(kind)
        return f"byval({kind.name}) {self.random.choice(('', 'align 1', 'align 8', 'align 16', 'align 32'))}"

    def _extension(self, kind: Type) -> str:
        return self.random.choice(("", "zeroext", "signext")) if kind.name.startswith("i") else ""

    def _type(self, depth: int, aggregate: bool = False) -> Type:
        nested = [partial(self._array, depth - 1), partial(self._struct, depth - 1)] if depth else []
        makers = nested if aggregate else [self._integer, self._float, self._vector, *nested]
        while len((kind := self.random.choice(makers)()).scalars) > MOST_SCALARS:
            pass
        return kind

    def _integer(self) -> Type:
        return self.random.choice([POINTER, *map(integer, INTEGER_BITS)])

    def _float(self) -> Type:
        names = [name for name in FLOAT_BITS if name != "x86_fp80" or self.target == X86_64]
        return floating(self.random.choice([*names, "float", "double"]))

    def _vector(self) -> Type:
        lane = self.random.choice([POINTER, *map(integer, LANE_BITS), *(self._float() for _ in range(8))])
        return vector(lane, self.random.choice(LANE_COUNTS))

    def _array(self, depth: int) -> Type:
        return array(self._type(depth), self.random.choice((0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 8, 9)))

    def _struct(self, depth: int) -> Type:
        palette = [self._type(depth) for _ in range(self.random.randint(1, 3))]
        members = self.random.choices(palette, k=self.random.choice((0, 1, 1, 2, 2, 3, 3, 4, 5, 6)))
        return struct(members, self.random.random() < 0.1)


def cases(target: Target, cpu: str | None = None) -> list[Case]:
    return [
        Case(
            f"{convention}{seed:03}-{side}",
            target,
            partial(_subject, target, seed, side, cpu or usual_cpu(target, seed // 2), convention),
        )
        for convention in ("", *VARIANTS)
        for seed in range(COUNT // 5 if convention else COUNT)
        for side in ("caller", "callee")
    ]


def _subject(target: Target, seed: int, side: str, cpu: str, convention: str) -> Subject:
    generator = Generator(target, seed, convention)
    for _ in range(FUNCTIONS):
        generator.add(generator.random_signature())
    caller, callee = (
        bitcode(target, re.sub(r"(?m)^(define .*) \{$", rf'\1 "target-cpu"="{cpu}" {{', text), language="ll")
        for text in (generator.caller(), generator.callee())
    )
    ours, theirs = (caller, callee) if side == "caller" else (callee, caller)
    return Subject([ours], [llc(theirs)])
