"""Each opcode disassembles to what its name says, and is no longer than LLVM's encoding of that.

LLVM assembles the expected text and disassembles both, so spelling does not matter.
"""

import random
import re
from functools import partial
from itertools import pairwise, product

import pytest
from librt.strings import BytesWriter

from bitmill.mir import opcodes as generic
from bitmill.mir.function import HALTS
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.forms import adds_in_place, by_immediate, into_memory, with_immediate
from tests.support.machine_code import HandBuilt, add_block, append_code, instruction
from tests.support.targets import X86_64
from tests.support.tools import call, llvm

XMM = 32
NAMES = {
    8: ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"] + [f"r{n}" for n in range(8, 16)],
    4: ["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"] + [f"r{n}d" for n in range(8, 16)],
    2: ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"] + [f"r{n}w" for n in range(8, 16)],
    1: ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil"] + [f"r{n}b" for n in range(8, 16)],
}
POINTERS = {
    1: "byte",
    2: "word",
    4: "dword",
    8: "qword",
    10: "tbyte",
    16: "xmmword",
    32: "ymmword",
    64: "zmmword",
}
CONDITIONS = ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"]
OFFSETS = (0, 1, -1, 127, 128, -128, -129, 2**31 - 1, -(2**31))
READERS = re.compile(r"adc|sbb|(cmov|set|j)(n?[ospe]|[abgl]e?)")
WRITERS = re.compile(
    r"x?add|x?or|adc|sbb|andn?|sub|cmp(xchg.*)?|test|inc|dec|neg|i?mul|i?div|ro[lr]|sh[lr]|sar|bzhi|bls(r|i|msk)|bt|bs[fr]"
    r"|(tz|lz|pop)cnt|v?ucomis[sd]|v?ptest|fucomip|call"
)
SAMPLES = 48  # of each form and size; they go through every register in each position
ALL, WIDE, FULL = (1, 2, 4, 8), (2, 4, 8), (4, 8)

# A form is an opcode, its sizes, and its text. In the text:
#   {dst} {a}     an integer register in that field; {xdst} {xa} a vector one; a digit after it overrides the size
#   {rm} {xrm}    `b` or memory; {b} {xb} only `b`; {m} only memory; {dm} `dst` or memory
#   {imm} {byte}  `imm`;  {cc} `condition`;  {s} s or d, by the size
ARITHMETIC = ["ADD", "OR", "ADC", "SBB", "AND", "SUB", "XOR", "CMP"]
SHIFTS = ["ROL", "ROR", "SHL", "SHR", "SAR"]
FORMS = {
    "LOAD": (ALL, "mov {dst}, {rm}"),
    "STORE": (ALL, "mov {m}, {a}"),
    "STORE_IMMEDIATE": (ALL, "mov {m}, {imm}"),
    "ZERO_EXTEND": ((1, 2), "movzx {dst4}, {rm}"),
    "SIGN_EXTEND": ((1, 2), "movsx {dst4}, {rm}"),
    "SIGN_EXTEND_64": ((1, 2), "movsx {dst8}, {rm}"),
    "SIGN_EXTEND_DWORD": ((4,), "movsxd {dst8}, {rm}"),
    "LEA": (FULL, "lea {dst}, {m}"),
    "CMOV": (WIDE, "cmov{cc} {dst}, {rm}"),
    "SETCC": ((1,), "set{cc} {dm}"),
    **{name: (ALL, name + " {dst}, {rm}") for name in ARITHMETIC},
    "TEST": (ALL, "test {rm}, {a}"),
    "TEST_IMMEDIATE": (ALL, "test {rm}, {imm}"),
    **{name: (ALL, name + " {dm}") for name in ("INC", "DEC", "NOT", "NEG")},
    **{
        name: (ALL, name.removesuffix("_WIDE") + " {rm}") for name in ("MUL_WIDE", "IMUL_WIDE", "DIV", "IDIV")
    },
    "IMUL_IMMEDIATE": (WIDE, "imul {dst}, {rm}, {imm}"),
    **{name: (ALL, name + " {dm}, cl") for name in SHIFTS},
    **{name: (FULL, name + " {dst}, {rm}, {a}") for name in ("SHLX", "SARX", "SHRX", "BZHI")},
    "ANDN": (FULL, "andn {dst}, {a}, {rm}"),
    "RORX": (FULL, "rorx {dst}, {rm}, {byte}"),
    **{name: (FULL, name + " {dst}, {rm}") for name in ("BLSR", "BLSMSK", "BLSI")},
    "MULX": (FULL, "mulx {dst}, {a}, {rm}"),
    "LOAD_SWAPPED": (FULL, "movbe {dst}, {m}"),
    "STORE_SWAPPED": (FULL, "movbe {m}, {a}"),
    "BT": (WIDE, "bt {rm}, {a}"),
    "BT_IMMEDIATE": (WIDE, "bt {rm}, {byte}"),
    **{name: (WIDE, name + " {dst}, {rm}") for name in ("IMUL", "BSF", "BSR", "TZCNT", "LZCNT", "POPCNT")},
    "XCHG": (ALL, "xchg {m}, {dst}"),
    "LOCK_XADD": (ALL, "lock xadd {m}, {dst}"),
    "LOCK_CMPXCHG": (ALL, "lock cmpxchg {m}, {a}"),
    "LOCK_CMPXCHG16B": ((16,), "lock cmpxchg16b {m}"),
    **{name: ((1,), name + " {m}") for name in ("PREFETCHNTA", "PREFETCHT0", "PREFETCHT1", "PREFETCHT2")},
    "MOVNTI": (FULL, "movnti {m}, {a}"),
    "MOVNTPS": ((16,), "movntps {m}, {xa}"),
    "MOVNTDQA": ((16,), "movntdqa {xdst}, {m}"),
    "CALL_INDIRECT": ((8,), "call {rm}"),
    "JUMP_INDIRECT": ((8,), "jmp {rm}"),
    "LOAD_SCALAR": (FULL, "movs{s} {xdst}, {m}"),
    "STORE_SCALAR": (FULL, "movs{s} {m}, {xa}"),
    "LOAD_UNALIGNED": ((16,), "movups {xdst}, {m}"),
    "STORE_UNALIGNED": ((16,), "movups {m}, {xa}"),
    "STORE_ALIGNED": ((16,), "movaps {m}, {xa}"),
    "MOVD_TO_VECTOR": (FULL, "mov{d} {xdst}, {b}"),
    "MOVD_FROM_VECTOR": (FULL, "mov{d} {dst}, {xa}"),
    **{
        f"{name}_SCALAR": (FULL, name + "s{s} {xdst}, {xrm}")
        for name in ["ADD", "MUL", "SUB", "MIN", "DIV", "MAX"]
    },
    "SQRT_SCALAR": (FULL, "xorps {xdst}, {xdst}; sqrts{s} {xdst}, {m}"),
    "CONVERT_SCALAR": (FULL, "xorps {xdst}, {xdst}; cvts{s}2s{other} {xdst}, {m}"),
    "UCOMISS": ((4,), "ucomiss {xa}, {xrm}"),
    "UCOMISD": ((8,), "ucomisd {xa}, {xrm}"),
    **{name: (FULL, "xorps {xdst}, {xdst}; " + name + " {xdst}, {rm}") for name in ("CVTSI2SS", "CVTSI2SD")},
    "TRUNCATE_SCALAR": (FULL, "cvtts{s}2si {dst4}, {xrm}"),
    **{name: ((16,), name + " {xdst}, {xrm}") for name in ("MOVAPS", "ANDPS", "XORPS", "PCMPEQD")},
    "PINSRW": ((4,), "pinsrw {xdst}, {b}, {byte}"),
    **{
        f"{name}_{kind}": ((size,), name + " {m}")
        for name in ("FLD", "FSTP")
        for kind, size in (("FLOAT", 4), ("DOUBLE", 8), ("EXTENDED", 10))
    },
    **{f"{name}_QWORD": ((8,), name + " {m}") for name in ("FILD", "FISTP")},
    "FISTP_WORD": ((2,), "fistp {m}"),
    "FISTP_DWORD": ((4,), "fistp {m}"),
    **{name: ((2,), name + " {m}") for name in ("FLDCW", "FNSTCW")},
    "BSWAP": (FULL, "bswap {dst}"),
    "BOOLEAN": ((4,), "set{cc} {dst1}; movzx {dst4}, {dst1}"),
    "VECTOR_CMOV": ((16,), "j{not} 1f; movaps {xdst}, {xb}; 1:"),
    "DIVIDE": (FULL, "xor edx, edx; div {rm}"),
    "DIVIDE_SIGNED": (FULL, "{extend}; idiv {rm}"),
    "JUMP_TABLE": ((8,), "movsxd {dst}, dword ptr [{base} + 4 * {index}]; add {dst}, {base}; jmp {dst}"),
}
DERIVED = {
    **{
        f"{name} into memory": (into_memory(getattr(x86, name)), ALL, name + " {m}, {a}")
        for name in ARITHMETIC
    },
    **{
        f"{name} with imm": (with_immediate(getattr(x86, name)), ALL, name + " {dm}, {imm}")
        for name in ARITHMETIC
    },
    **{
        f"{name} by imm": (by_immediate(getattr(x86, name), 2), ALL, name + " {dm}, {byte}")
        for name in SHIFTS
    },
    **{f"{name} by one": (by_immediate(getattr(x86, name), 1), ALL, name + " {dm}") for name in SHIFTS},
    "TRUNCATE_SCALAR to 64 bits": (x86.TRUNCATE_SCALAR | x86.REX_W, FULL, "cvtts{s}2si {dst8}, {xrm}"),
    "CRC32": (sse.CRC32, (1, 2, 4), "crc32 {dst4}, {rm}"),
    "CRC32 of 8 bytes": (sse.CRC32, (8,), "crc32 {dst}, {rm}"),
    **{name: (getattr(sse, name), FULL, name + " {dst}, {a}, {rm}") for name in ("PDEP", "PEXT")},
    "MOVE": (generic.MOVE, FULL, "mov {dst}, {a}"),
    "MOVE of a vector": (generic.MOVE, (4, 8, 16), "movaps {xdst}, {xa}"),
}
BARE = {
    **{name: name for name in ["RET", "INT3", "UD2", "MFENCE", "ENDBR64", "FCHS", "FABS", "FSQRT"]},
    **{name: name + " st(1), st" for name in ("FADDP", "FMULP", "FSUBP", "FDIVP")},
    "REP_MOVSB": "rep movsb",
    "FUCOMIP": "fucomip st, st(1)",
    "VZEROUPPER": "vzeroupper",
    "FDUP": "fld st(0)",
    "FPOP": "fstp st(0)",
}
SPELLED_OUT = {
    "LOAD_THREAD_WORD",
    "LOAD_IMMEDIATE",
    "SUM",
    "SUM_IMMEDIATE",
    "VECTOR_FILL",
    "BRANCH",
    "LOAD_ZERO",
    "CLEAR",
    "COMPARE_WITH_ZERO",
}  # by the tests below
# These have relocations or unwind rules, and the tests that link and step through code cover them.
RUN_ELSEWHERE = {
    *[
        "LOAD_GOT",
        "CALL",
        "TAIL_CALL",
        "POPPING_RETURN",
        "TLS_LOCAL_EXEC",
        "TLS_INITIAL_EXEC",
        "TLS_GENERAL_DYNAMIC",
        "GROW_STACK",
    ],
    *[
        "PUSH",
        "POP",
        "SAVE",
        "RESTORE",
        "ADJUST_STACK",
        "ADD_TO_STACK",
        "PROBE_STACK",
        "LINK_FRAME",
        "ALIGN_STACK",
        "RESET_STACK",
        *("SET_JUMP", "LONG_JUMP", "CARRY_CHAIN"),
    ],
}


def names_between(module, first, last):
    names = [name for name in vars(module) if name.isupper() and not name.startswith("_")]
    return names[names.index(first) : names.index(last) + 1]


VECTOR = names_between(sse, "PADDB", "CRC32")[:-1]


ONE_SOURCE = re.compile(
    r"PSHUF(D|[LH]W)|.*SQRTP.|RCPPS|V?CVT(?!SD2SS).*|PABS.|PHMINPOSUW|AES(IMC|KEY.*)|ROUNDP.|PMOV.X..|MOVDDUP"
    r"|VP?BROADCAST.*|VPERM(Q|PD|ILP._BY)"
)
ONLY_NARROW = re.compile(
    r"(MIN|MAX|CMP|ROUND|VFMADD231)S[SD]|CVT.*2S[IS]|MOVS._LANE|P(EXTR|INSR).|INSERTPS|PHMINPOSUW|AES.*|DPPD|PCLMULQDQ"
)
ONLY_WIDE = re.compile(r"VPERM(PS|D|Q|PD|2F128)|VBROADCASTSD|V(INSERT|EXTRACT)F128")


def vector_operands(name, opcode, has_vex):
    """Return the operands of a vector opcode, where {v...} is a register of the instruction's width."""
    if name.endswith("_BY") and opcode & x86.HAS_DIGIT:
        return "{vdst}, {vb}" if has_vex else "{xdst}"
    if re.fullmatch("PEXTRW|P?MOVMSK.*|CVT.*2SI", name):
        return "{dst4}, {vb}"
    word = "8" if opcode & x86.REX_W else "4"
    if opcode & x86.REVERSED:
        return ("{xdst}" if name.startswith("V") else f"{{dst{word}}}") + ", {va}"
    if opcode & generic.COMPARES:
        return "{va}, {vb}"
    is_short = opcode & sse.READS and name != "MOVDDUP" or name == "VINSERTF128"
    last = f"{{b{word}}}" if name.startswith("PINSR") else "{xb}" if is_short else "{vb}"
    first = "{xdst}" if re.fullmatch("CVTT?PD2..", name) else "{vdst}"
    middle = ", {va}, " if has_vex and not ONE_SOURCE.fullmatch(name) else ", "
    return (
        first
        + middle
        + last
        + (", {vc}" if opcode & sse.FOURTH else ", xmm0" if opcode & sse.IN_XMM0 else "")
    )


def vector_forms(name, has_avx):
    """The vector opcodes are named as the manuals name them."""
    opcode, word = getattr(sse, name), name.removesuffix("_BY").removesuffix("_LANE")
    if not opcode & (x86.VEX | x86.SSE) if has_avx else opcode & x86.VEX:
        return
    text = f"{'v' * (has_avx and opcode & x86.SSE != 0)}{word} {vector_operands(name, opcode, has_avx)}"
    text += ", {byte}" if opcode & x86.IMM8 and not opcode & sse.FOURTH else ""
    if not ONLY_WIDE.fullmatch(name):
        yield opcode & sse.ENCODING, (16,), text.replace("{v", "{x")
    if has_avx and not ONLY_NARROW.fullmatch(name):
        yield opcode & sse.ENCODING | x86.VEX_L, (16,), text.replace("{v", "{y")


WITH_AVX = [
    (x86.LOAD_UNALIGNED, (32,), "vmovups {ydst}, {m}"),
    (x86.STORE_UNALIGNED, (32,), "vmovups {m}, {ya}"),
    (x86.MOVNTPS, (32,), "vmovntps {m}, {ya}"),
    (x86.MOVNTDQA, (32,), "vmovntdqa {ydst}, {m}"),
    (x86.LOAD_SCALAR, FULL, "vmovs{s} {xdst}, {m}"),
    (x86.STORE_SCALAR, FULL, "vmovs{s} {m}, {xa}"),
    (x86.MOVD_TO_VECTOR, FULL, "vmov{d} {xdst}, {b}"),
    (x86.MOVD_FROM_VECTOR, FULL, "vmov{d} {dst}, {xa}"),
    (x86.SUB_SCALAR, FULL, "vsubs{s} {xdst}, {xa}, {xrm}"),
    (x86.SQRT_SCALAR, FULL, "vsqrts{s} {xdst}, {xb}, {xb}"),
    (x86.CVTSI2SD, FULL, "vxorps {xdst}, {xdst}, {xdst}; vcvtsi2sd {xdst}, {xdst}, {rm}"),
    (x86.UCOMISD, (8,), "vucomisd {xa}, {xrm}"),
    (x86.PINSRW, (2,), "vpinsrw {xdst}, {xa}, {m}, {byte}"),
    (x86.LOAD_UNALIGNED, (64,), "vmovups {zdst}, {m}"),
    (sse.VINSERTF64X4, (32,), "vinsertf64x4 {zdst}, {za}, {yrm}, {byte}"),
    (sse.VEXTRACTF64X4, (64,), "vextractf64x4 {ydst}, {za}, {byte}"),
    (sse.VMASKMOVPS_LOAD & sse.ENCODING, (32,), "vmaskmovps {ydst}, {ya}, {m}"),
    (sse.VMASKMOVPD_STORE & sse.ENCODING, (16,), "vmaskmovpd {m}, {xc}, {xa}"),
    (generic.MOVE, (16,), "vmovaps {xdst}, {xa}"),
    (generic.MOVE, (32,), "vmovaps {ydst}, {ya}"),
]


def memory(chance, number, size):
    """Return an operand's text and fields. Bases go round with `number`."""
    base, offset, shift = number % 16, chance.choice(OFFSETS), chance.randrange(4)
    index = chance.choice([register for register in range(16) if register != 4])
    shape = chance.choice(("base", "base", "both", "both", "index"))
    fields = {"offset": offset} | ({} if shape == "index" else {"base": base})
    fields |= {} if shape == "base" else {"index": index, "shift": shift or int(shape == "index")}
    terms = [NAMES[8][base]] if "base" in fields else []
    terms += [f"{1 << fields['shift']} * {NAMES[8][index]}"] if "index" in fields else []
    return f"{POINTERS[size]} ptr [{' + '.join([*terms, str(offset)])}]", fields


def sample(chance, number, opcode, size, text):
    """Return one instruction of a form, and its text."""
    registers = {
        "dst": number % 16,
        "a": (number * 3 + number // 16) % 16,
        "b": (number * 7 + number // 16) % 16,
    }
    registers |= {"c": (number * 5 + 1) % 16, "base": registers["a"], "index": registers["b"] | 1}
    limit = 1 << (8 * min(size, 4) - 1)
    imm = chance.choice(
        [value for value in (1, -1, 127, -128, 128, -129, limit - 1, -limit) if -limit <= value < limit]
    )
    condition, fields = number % 16, {}
    words = {
        "s": "sd"[size == 8],
        "other": "ds"[size == 8],
        "d": "dq"[size == 8],
        "extend": "cqo" if size == 8 else "cdq",
        "not": CONDITIONS[condition ^ 1],
    }

    def operand(match):
        is_vector, kind, width = match.groups()
        if match[0][1:-1] in words or kind == "cc":
            fields["condition"] = condition
            return words.get(kind, CONDITIONS[condition])
        if kind in ("imm", "byte"):
            fields["imm"] = imm if kind == "imm" else 2 + number
            return str(fields["imm"])
        if kind == "m" or (kind in ("rm", "dm") and number // 16 == 2):
            spelling, more = memory(chance, number, size)
            fields.update(more)
            return spelling
        field = {"rm": "b", "dm": "dst"}.get(kind, kind)
        fields[field] = registers[field] + (XMM if is_vector else 0)
        return (
            f"{is_vector}mm{registers[field]}" if is_vector else NAMES[int(width or size)][registers[field]]
        )

    spelling = re.sub(r"\{([xyz]?)([a-z]+)(\d?)\}", operand, text.lower())
    return instruction(opcode, size, **fields), spelling


def encode(instructions, has_avx=False):
    """Return the bytes of each instruction, encoded as if it were alone."""
    subject = HandBuilt(X86_64)
    block = add_block(subject.function, [], HALTS)
    encoder = subject.encoder
    subject.source.features = features.AVX if has_avx else 0
    encoder.start(subject.source, subject.frame())
    ends = [0]
    for item in instructions:
        block.reset()
        append_code(subject.function, block, [item])
        encoder.encode_block(block, block.boundary, False, False)
        ends.append(len(encoder.code.out))
    code = encoder.code.out.getvalue()
    return [code[start:end] for start, end in pairwise(ends)]


def distance_from(start, target):
    return str((int(target[1], 16) - start) % 2**64)


def disassemble(lines, path):
    """Assemble each line under a label of its own, and return its size and its instructions."""
    text = ".intel_syntax noprefix\n" + "".join(f"case{n}: {line}\n" for n, line in enumerate(lines))
    call(llvm("llvm-mc"), "-triple=x86_64", "-filetype=obj", "-o", path, stdin=text.encode())
    listing = call(llvm("llvm-objdump"), "-dz", "--x86-asm-syntax=intel", path).decode()
    cases = []
    for case in re.split(r"<case\d+>:\n", listing)[1:]:
        rows = [row.split("\t", 1) for row in case.splitlines() if "\t" in row]
        start = int(rows[0][0].split(":")[0], 16)
        words = [
            re.sub(r"(0x\w+) <.*", partial(distance_from, start), row[1].split("#")[0]).split()
            for row in rows
        ]
        cases.append((sum(len(row[0].split()) - 1 for row in rows), words))
    return cases


def check(encodings, texts, folder):
    ours = disassemble([".byte " + ",".join(map(str, code)) for code in encodings], folder / "ours.o")
    theirs = disassemble(texts, folder / "theirs.o")
    wrong = [
        (text, code.hex(" "), got)
        for text, code, got, wanted in zip(texts, encodings, ours, theirs, strict=True)
        # `crc32` may have an idle REX, and EVEX never has the displacement that is scaled.
        if got[1] != wanted[1] or got[0] > wanted[0] + text.startswith("crc32") + 3 * ("zmm" in text)
    ]
    assert not wrong, wrong[:10]


def flag_properties(text):
    """Return what the manuals say that some instructions do with the flags."""
    mnemonics = [part.lower().removeprefix("lock ").split()[0] for part in text.split("; ")]
    reads = any(READERS.fullmatch(mnemonic) for mnemonic in mnemonics)
    writes = any(WRITERS.fullmatch(mnemonic) for mnemonic in mnemonics)
    return reads * generic.READS_FLAGS | writes * generic.WRITES_FLAGS


def check_cases(cases, folder, has_avx=False):
    for item, text in cases:
        stated = item.op & (generic.READS_FLAGS | generic.WRITES_FLAGS)
        is_sum = item.op in (x86.SUM, x86.SUM_IMMEDIATE)
        assert flag_properties(text) == (stated if not is_sum or adds_in_place(item) else 0), text
    # LLVM would exchange the operands of these, to shorten the prefix.
    texts = [re.sub(r"^(?=v(?!\w+64x4)\w+ \w+, \w+, .mm(8|9|1.))", "{vex3} ", text) for _, text in cases]
    check(encode([case[0] for case in cases], has_avx), texts, folder)


@pytest.mark.parametrize("family", ["plain", "derived", "vector", "avx"])
def test_opcodes_over_registers_sizes_addresses_and_immediates(family, tmp_path):
    forms = {
        "plain": [(getattr(x86, name), *form) for name, form in FORMS.items()],
        "derived": DERIVED.values(),
        "vector": [form for name in VECTOR for form in vector_forms(name, False)],
        "avx": [*WITH_AVX, *(form for name in VECTOR for form in vector_forms(name, True))],
    }[family]
    chance = random.Random(1)
    check_cases(
        [
            sample(chance, number, opcode, size, text)
            for opcode, sizes, text in forms
            for size, number in product(sizes, range(SAMPLES))
        ],
        tmp_path,
        family == "avx",
    )


def test_every_base_index_scale_and_offset(tmp_path):
    cases = []
    for base, index, offset in product(range(16), [None, *range(4), *range(5, 16)], OFFSETS):
        shift = (base + offset) % 4
        scaled = "" if index is None else f" + {1 << shift} * {NAMES[8][index]}"
        fields = {} if index is None else {"index": index, "shift": shift}
        load = instruction(x86.LOAD, 4, dst=1, base=base, offset=offset, **fields)
        cases.append((load, f"mov ecx, [{NAMES[8][base]}{scaled} + {offset}]"))
    check_cases(cases, tmp_path)


def test_instructions_without_operands(tmp_path):
    check_cases([(instruction(getattr(x86, name), 0), text) for name, text in BARE.items()], tmp_path)


def test_sequences_take_their_shortest_form(tmp_path):
    cases = [
        (instruction(x86.CLEAR, dst=9), "xor r9d, r9d"),
        (instruction(x86.LOAD_ZERO, dst=9), "mov r9d, 0"),
        (instruction(x86.LOAD_THREAD_WORD, dst=9, offset=40), "mov r9, qword ptr fs:[40]"),
        (instruction(x86.LOAD_IMMEDIATE, dst=1, imm=2**32 - 1), "mov ecx, -1"),
        (instruction(x86.LOAD_IMMEDIATE, 4, dst=15, imm=-2), "mov r15d, -2"),
        (instruction(x86.LOAD_IMMEDIATE, dst=1, imm=-(2**31)), "mov rcx, -2147483648"),
        (instruction(x86.LOAD_IMMEDIATE, dst=8, imm=2**32), "movabs r8, 4294967296"),
        (instruction(x86.SUM, dst=1, a=1, b=10), "add rcx, r10"),
        (instruction(x86.SUM, 4, dst=1, a=10, b=1), "add ecx, r10d"),
        (instruction(x86.SUM, dst=0, a=13, b=2), "lea rax, [rdx + r13]"),
        (instruction(x86.SUM, dst=0, a=2, base=12), "mov rax, rdx; add rax, [r12]"),
        (instruction(x86.SUM_IMMEDIATE, dst=3, a=3, imm=1), "inc rbx"),
        (instruction(x86.SUM_IMMEDIATE, 4, dst=3, a=3, imm=-1), "dec ebx"),
        (instruction(x86.SUM_IMMEDIATE, dst=0, a=0, imm=1000), "add rax, 1000"),
        (instruction(x86.SUM_IMMEDIATE, dst=0, a=4, imm=-8), "lea rax, [rsp - 8]"),
        (instruction(x86.VECTOR_FILL, dst=XMM + 9), "xorps xmm9, xmm9"),
        (instruction(x86.VECTOR_FILL, dst=XMM, imm=-1), "pcmpeqd xmm0, xmm0"),
        (instruction(x86.SQRT_SCALAR, dst=XMM + 1, b=XMM + 1), "sqrtsd xmm1, xmm1"),
        (instruction(x86.COMPARE_WITH_ZERO, 1, b=6), "test sil, sil"),
        (instruction(x86.COMPARE_WITH_ZERO, 2, base=13), "cmp word ptr [r13], 0"),
        (instruction(generic.SWAP, dst=1, a=11), "xchg rcx, r11"),
    ]
    check_cases(cases, tmp_path)


def test_branches_reach_their_targets_at_every_length(tmp_path):
    encoder = HandBuilt(X86_64).encoder
    spellings = {None: "jmp {0}", **{number: f"j{name} {{0}}" for number, name in enumerate(CONDITIONS)}}
    spellings |= {x86.EQUAL_AND_ORDERED: "jp 3f; je {0}; 3:", x86.UNEQUAL_OR_UNORDERED: "jne {0}; jp {0}"}
    encodings, texts = [], []
    for (condition, spelling), distance in product(
        spellings.items(), (-300, -127, -126, -124, 0, 129, 132, 70000)
    ):
        if condition == x86.UNEQUAL_OR_UNORDERED and distance == -126:
            continue  # its two branches are always of one length
        branch = None if condition is None else instruction(x86.BRANCH, condition=condition)
        out = BytesWriter()
        encoder.write_branch(out, branch, distance, encoder.branch_size(branch, distance))
        encodings.append(out.getvalue())
        texts.append("2: " + spelling.format(f"2b + {distance}"))
    check(encodings, texts, tmp_path)


def test_no_opcode_is_left_out():
    parts = {"IMMEDIATE_GROUP", "SHIFT_BY_IMMEDIATE", "SHIFT_BY_ONE"}
    assert set(names_between(x86, "LOAD", "OVERFLOW")[:-1]) - parts == {
        *FORMS,
        *BARE,
        *SPELLED_OUT,
        *RUN_ELSEWHERE,
    }
