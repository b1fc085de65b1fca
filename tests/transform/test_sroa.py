"""Small stack objects become scalars, and hold the same bytes as they would in memory."""

import random

import pytest

from tests.support.debugger import debug
from tests.support.watching import compile_watching

DECLARATIONS = """
    declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
    declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
    declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
    declare void @look(ptr)
"""
SIZES = {
    "i8": 1,
    "i16": 2,
    "i24": 3,
    "i32": 4,
    "i56": 7,
    "i64": 8,
    "half": 2,
    "float": 4,
    "double": 8,
    "ptr": 8,
}
SIZES |= {"{i32, float}": 8, "[2 x i16]": 4, "<{i8, {ptr, i64}}>": 17}
FUNCTIONS = 60
BYTES = 64
MAIN = f"""
    #include <stdio.h>
    void look(void *p) {{}}
    extern void (*const functions[])(unsigned char *, int);
    int main(void) {{
        for (int f = 0; f < {FUNCTIONS}; f++)
            for (int rounds = 1; rounds < 4; rounds++) {{
                unsigned char memory[{BYTES}];
                for (int i = 0; i < {BYTES}; i++) memory[i] = 37 * i + 11 * f + 1;
                functions[f](memory, rounds);
                for (int i = 0; i < {BYTES}; i++) printf("%02x", memory[i]);
                puts("");
            }}
    }}
"""


class Function:
    """Moves bytes among three objects and its caller's memory, in a loop with a branch."""

    def __init__(self, chance):
        self.chance, self.lines = chance, []
        self.sizes = {f"%o{number}": chance.choice((1, 3, 8, 12, 16, 24, 40, 62)) for number in range(3)}
        self.step = chance.choice((1, 4, 8))

    def emit(self, text):
        self.lines.append(f"%t{len(self.lines)} = {text}")
        return f"%t{len(self.lines) - 1}"

    def place(self, size):
        sizes = self.sizes | {"%memory": BYTES}
        name = self.chance.choice([name for name in sizes if sizes[name] >= size])
        offset = self.chance.randrange(0, sizes[name] - size + 1, self.step)
        return self.emit(f"getelementptr i8, ptr {name}, i64 {offset}") if offset else name

    def copy(self, target, source, size, name="memcpy"):
        self.lines.append(
            f"call void @llvm.{name}.p0.p0.i64(ptr {target}, ptr {source}, i64 {size}, i1 false)"
        )

    def operation(self):
        kind, size = self.chance.randrange(20), self.chance.choice((1, 4, 8, 11, 16, 24))
        if kind < 12:
            type = self.chance.choice(list(SIZES))
            value = self.emit(f"load {type}, ptr {self.place(SIZES[type])}, align 1")
            self.lines.append(f"store {type} {value}, ptr {self.place(SIZES[type])}, align 1")
        elif kind < 17:
            self.copy(self.place(size), self.place(size), size, "memmove")
        elif kind < 19:
            byte = self.chance.choice((0, 1, -1, -86))
            self.lines.append(
                f"call void @llvm.memset.p0.i64(ptr {self.place(size)}, i8 {byte}, i64 {size}, i1 false)"
            )
        else:
            self.lines.append(f"call void @look(ptr {self.place(1)})")

    def text(self, name):
        self.lines += [f"{object} = alloca [{size} x i8]" for object, size in self.sizes.items()]
        for object, size in self.sizes.items():
            self.copy(object, "%memory", size)
        for joint in (
            "br label %head\nhead:\n%i = phi i32 [0, %entry], [%next, %latch]",
            "%odd = trunc i32 %i to i1\nbr i1 %odd, label %side, label %latch\nside:",
            "br label %latch\nlatch:",
        ):
            self.lines.append(joint)
            for _ in range(self.chance.randrange(4)):
                self.operation()
        self.lines.append("%next = add i32 %i, 1\n%more = icmp ult i32 %next, %n")
        self.lines.append("br i1 %more, label %head, label %done\ndone:")
        for object, size in self.sizes.items():
            self.copy(self.emit(f"getelementptr i8, ptr %memory, i64 {BYTES - size}"), object, size)
        return "\n".join(
            [f"define void @{name}(ptr %memory, i32 %n) {{", "entry:", *self.lines, "ret void", "}"]
        )


@pytest.mark.parametrize("seed", range(3))
def test_random_moves_among_objects(build, seed):
    chance = random.Random(seed)
    functions = [Function(chance).text(f"f{number}") for number in range(FUNCTIONS)]
    table = ", ".join(f"ptr @f{number}" for number in range(FUNCTIONS))
    text = "\n".join([DECLARATIONS, f"@functions = constant [{FUNCTIONS} x ptr] [{table}]", *functions])
    lines = build.agree(build.bitcode(text, language="ll"), build.native(MAIN)).splitlines()
    assert len(set(lines)) > FUNCTIONS


def slots(build, use, volatile="false"):
    text = f"""{DECLARATIONS}
        define i64 @f(ptr %from, i64 %i) {{
            %t = alloca {{ptr, i64}}
            call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %from, i64 16, i1 {volatile})
            %second = getelementptr i8, ptr %t, i64 8
            {use}
            %n = load i64, ptr %second
            ret i64 %n
        }}
    """
    counts = []
    module = build.bitcode(text, language="ll")
    compile_watching(module, "select", lambda _, machine: counts.append(machine.slot_count))
    return counts[0]


def test_a_copied_struct_needs_no_memory(build):
    assert slots(build, "store i1 true, ptr %second") == 0


@pytest.mark.parametrize(
    "use",
    [
        "call void @look(ptr %second)",
        "store ptr %second, ptr %from",
        "store volatile i8 1, ptr %t",
        "store atomic i64 1, ptr %t seq_cst, align 8",
        "store i128 1, ptr %second",
        "%p = getelementptr i8, ptr %t, i64 %i\nstore i8 1, ptr %p",
        "call void @llvm.memset.p0.i64(ptr %t, i8 0, i64 %i, i1 false)",
        "call void @llvm.memset.p0.i64(ptr %second, i8 0, i64 9, i1 false)",
        "br label %next\nnext:\n%p = phi ptr [%second, %0]\nstore i8 1, ptr %p",
    ],
)
def test_an_object_with_any_other_use_stays(build, use):
    assert slots(build, use) == 1


def test_an_object_that_is_copied_as_volatile_stays(build):
    assert slots(build, "", volatile="true") == 1


def test_a_debugger_finds_the_members_in_their_slices(build):
    source = """
        struct Span { long start; short step, count; int flags; };
        __attribute__((weak)) void stop(void) {}
        __attribute__((weak)) long walk(const struct Span *from) {
            struct Span span = *from;
            span.step += 2;
            stop();
            return span.start + span.step * span.count + span.flags;
        }
        int main(void) { return walk(&(struct Span){-70, 3, 14, 0}); }
    """
    module = build.bitcode(source, "-g", "-Xclang", "-disable-llvm-passes")
    commands = ["break stop", "continue", "up", "print span", "print &span"]
    shown = debug(build.target, build.link(build.bitmill(module)), commands)
    assert "{start = -70, step = 5, count = 14, flags = 0}" in shown
    assert "$2" not in shown  # it has no address
