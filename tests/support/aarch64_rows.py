"""A function in textual IR for each thing that a row of the AArch64 intrinsic table stands for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bitmill.targets.aarch64.intrinsics import signatures
from bitmill.targets.aarch64.intrinsics.expansion import features_of
from bitmill.targets.aarch64.intrinsics.table import TABLE

ROWS = [signatures.Row(line) for line in TABLE.splitlines() if line and not line.startswith("#")]
_NAMES = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double", "p": "ptr"}
_STRIDE = 16  # between operands in memory


def ir_type(spelling: str) -> str:
    vector = re.fullmatch(r"v(\d+)(\w+)", spelling)
    return f"<{vector[1]} x {ir_type(vector[2])}>" if vector else _NAMES.get(spelling, spelling)


@dataclass(frozen=True)
class Instance:
    """A row at one signature, with its constants at the low or the high end of their ranges."""

    row: signatures.Row
    shape: str
    signature: str
    is_high: bool

    @property
    def name(self) -> str:
        return re.sub(r"\W", "_", f"{self.row.name}_{self.row.form}_{self.signature}_{self.is_high:d}")

    @property
    def features(self) -> list[str]:
        return features_of(self.row, signatures.type_named(self.shape))

    @property
    def types(self) -> list[list[str]]:
        """Its results, and its arguments."""
        return [[one for one in side.split(",") if one] for side in self.signature.split(":")]

    def constant(self, position: int) -> int:
        row, shape = self.row, signatures.type_named(self.shape)
        bits = shape.scalar.bits
        low, high = {
            "left": (0, bits - 1),
            "right": (1, bits),
            "negated": (-1, -bits),
            "structure": (0, shape.count - 1),
            "hint": (1, 1),
            "prefetch": (0, 1),
        }.get(row.form, (0, (1 << row.arguments[position].bits) - 1))
        if row.form == "by-lane":
            high = signatures.type_named(self.types[1][1]).count - 1
        return high if self.is_high else low

    def function(self, features: list[str] | None = None) -> str:
        """Return a function of `%in` and `%out`. A pointer argument points behind the other operands."""
        results, arguments = self.types
        wanted = ",".join(f"+{name}" for name in ["neon", *(self.features if features is None else features)])
        lines, operands = [f'define void @{self.name}(ptr %in, ptr %out) "target-features"="{wanted}" {{'], []
        for n, spelling in enumerate(arguments):
            type = ir_type(spelling)
            lines.append(f"%at{n} = getelementptr i8, ptr %in, i64 {n * _STRIDE}")
            if self.row.arguments[n].is_constant:
                number = self.constant(n)
                operands.append(
                    f"{type} splat ({type.split()[-1][:-1]} {number})" if "<" in type else f"{type} {number}"
                )
            elif spelling == "p":
                operands.append(f"ptr {'elementtype(i32)' * (self.row.form == 'exclusive')} %at{n}")
            else:
                lines.append(f"%a{n} = load {type}, ptr %at{n}")
                operands.append(f"{type} %a{n}")
        types = [ir_type(spelling) for spelling in results]
        whole = "{" + ", ".join(types) + "}" if len(types) > 1 else "".join(types) or "void"
        lines.append(
            f"{'%r = ' * bool(types)}call {whole} @llvm.aarch64.{self.row.name}({', '.join(operands)})"
        )
        if self.row.form.startswith("signed"):  # LLVM's bits above the lane depend on how they are used
            bits = signatures.type_named(self.shape).scalar.bits << (self.row.form == "signed-long")
            kept = f"%low = and {whole} %r, {(1 << bits) - 1}\nstore {whole} %low, ptr %out"
            return "\n".join([*lines, kept, "ret void", "}"])
        for n, type in enumerate(types):
            if len(types) > 1:
                lines.append(f"%r{n} = extractvalue {whole} %r, {n}")
            lines.append(f"%to{n} = getelementptr i8, ptr %out, i64 {n * _STRIDE}")
            lines.append(f"store {type} %r{n if len(types) > 1 else ''}, ptr %to{n}")
        return "\n".join([*lines, "ret void", "}"])


def instances() -> Iterator[Instance]:
    for row in ROWS:
        has_constants = any(operand.is_constant for operand in row.arguments)
        for shape in row.shapes:
            for signature in row.signatures(signatures.type_named(shape)):
                yield from (
                    Instance(row, shape, signature, is_high) for is_high in (False, True)[: 1 + has_constants]
                )


def program(functions: dict[str, str]) -> str:
    """Return a module of functions of `%in` and `%out`, by name, with the table that `rows.c` walks."""
    names = [f'@name.{name} = constant [{len(name) + 1} x i8] c"{name}\\00"' for name in functions]
    entries = [f"[2 x ptr] [ptr @name.{name}, ptr @{name}]" for name in functions] + [
        "[2 x ptr] zeroinitializer"
    ]
    table = f"@cases = constant [{len(entries)} x [2 x ptr]] [{', '.join(entries)}]"
    return "\n".join([*names, table, *functions.values()])


def manual() -> str:
    """Return the table that `docs/aarch64.md` has. Running this file prints it."""
    lines = ["| Extension | Prefix | Intrinsics |", "|---|---|---|"]
    groups: dict[tuple[str, str], set[str]] = {}
    for row in ROWS:
        prefix, name = re.fullmatch(r"((?:neon|crypto|sisd)\.|)(.*)", row.name).groups()
        groups.setdefault((row.feature, prefix), set()).add(name)
    for (feature, prefix), names in sorted(groups.items()):
        extension = "None" if feature == signatures.ABSENT else f"`+{feature}`"
        lines.append(f"| {extension} | `llvm.aarch64.{prefix}` | {' '.join(sorted(names))} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(manual(), end="")
