"""Every encoding is the one that LLVM's assembler gives for the same instruction."""

import itertools
import random
import re
import struct

import pytest
from librt.strings import BytesWriter

from bitmill import UnsupportedError
from bitmill.codegen.emit.buffer import CodeBuffer
from bitmill.ir import opcodes as op
from bitmill.mir.function import HALTS, MachineBlock
from bitmill.mir.instruction import PLAIN, PROLOGUE, Instruction
from bitmill.mir.opcodes import READS_FLAGS, WRITES_FLAGS
from bitmill.targets.aarch64 import immediates
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.encode import branches
from bitmill.targets.aarch64.encode.writer import Writer, word_of
from tests.support.machine_code import HandBuilt, add_block, append_code, instruction
from tests.support.targets import AARCH64
from tests.support.tools import call, llvm

MC = llvm("llvm-mc"), "-triple=aarch64", "-mattr=+lse,+pauth,+bti"
NONE = -1

# Each has the registers 1, 2, 3 and 4 in the fields dst, a, b and index. `R` is w or x, and `F` is s or d.
OPERATIONS = {
    **{
        name: f"{name} R1, R2, R3"
        for name in ["ADD", "SUB", "ADDS", "SUBS", "AND", "ORR", "EOR", "ANDS", "UDIV", "SDIV"]
    },
    **{name: f"{name} R1, R2, R3" for name in ("ADC", "SBC", "LSLV", "LSRV", "ASRV", "RORV")},
    **{f"{name}_IMMEDIATE": f"{name} R1, R2, #0" for name in ("ADD", "SUB", "ADDS", "SUBS")},
    **{name: f"{name} R1, #0" for name in ("MOVN", "MOVZ", "MOVK")},
    **{name: f"{name} R1, R2, #0, #0" for name in ("SBFM", "BFM", "UBFM")},
    **{name: f"{name} R1, R2" for name in ("RBIT", "CLZ")},
    **{name: f"{name} R1, R2, R3, eq" for name in ("CSEL", "CSINC", "CSINV", "CSNEG")},
    **{name: f"{name} R2, R3, #0, eq" for name in ("CCMN", "CCMP")},
    **{name: f"{name} x1, w2, w3, x4" for name in ("SMADDL", "UMADDL")},
    **{name: f"{name} x1, x2, x3" for name in ("SMULH", "UMULH")},
    **{name: f"{name} F1, F2" for name in ("FABS", "FNEG", "FSQRT")},
    **{name: f"{name} F1, F2, F3" for name in ("FMUL", "FDIV", "FADD", "FSUB")},
    **{name: f"{name} s1, R2" for name in ("SCVTF", "UCVTF")},
    **{name: f"{name} R1, s2" for name in ("FCVTZS", "FCVTZU")},
    **{name: f"{name}b w1, [x2]" for name in ("LDAR", "STLR", "LDXR")},
    **{name: f"{name}b w3, w1, [x2]" for name in ["STXR", "CAS", "SWP", "LDADD", "LDCLR", "LDEOR", "LDSET"]},
    **{name: f"{name}b w3, w1, [x2]" for name in ("LDSMAX", "LDSMIN", "LDUMAX", "LDUMIN")},
    **{name: name for name in ("RET", "NOP", "PACIASP", "AUTIASP", "XPACLRI")},
    **{name: name.replace("_", " ") for name in ("BTI_C", "BTI_J", "DMB_ISH", "DMB_ISHLD")},
    "EXTR": "extr R1, R2, R3, #0",
    "REV_32": "rev w1, w2",
    "REV_64": "rev x1, x2",
    "MADD": "madd R1, R2, R3, R4",
    "MADD SUBTRACTS_PRODUCT": "msub R1, R2, R3, R4",
    "ADD LSR": "add R1, R2, R3, lsr #0",
    "SUB ASR": "sub R1, R2, R3, asr #0",
    "EOR ROR INVERTED": "eon R1, R2, R3, ror #0",
    "ADD EXTENDED UXTB": "add R1, R2, w3, uxtb",
    "ADD EXTENDED SXTW": "add R1, R2, w3, sxtw",
    "CCMP WITH_IMMEDIATE": "ccmp R2, #0, #0, eq",
    "FCVT_TO_DOUBLE": "fcvt d1, s2",
    "FCVT_TO_SINGLE": "fcvt s1, d2",
    "SCVTF DOUBLE": "scvtf d1, R2",
    "FCMP": "fcmp F2, F3",
    "FCMP_ZERO": "fcmp F2, #0.0",
    "FCCMP": "fccmp F2, F3, #0, eq",
    "FCSEL": "fcsel F1, F2, F3, eq",
    "FMOV_TO_INTEGER": "fmov R1, F2",
    "FMOV_FROM_INTEGER": "fmov F1, R2",
    "VECTOR_ORR": "orr v1.16b, v2.16b, v3.16b",
    "LDXR EXCLUSIVE_ORDERS": "ldaxrb w1, [x2]",
    "STXR EXCLUSIVE_ORDERS": "stlxrb w3, w1, [x2]",
    "LDXP EXCLUSIVE_ORDERS": "ldaxp x1, x4, [x2]",
    "STXP EXCLUSIVE_ORDERS": "stlxp w3, x1, x4, [x2]",
    "CASP CAS_ACQUIRES": "caspa X0, X1, X0, X1, [x2]",
    "CAS CAS_ACQUIRES": "casab w3, w1, [x2]",
    "CAS EXCLUSIVE_ORDERS": "caslb w3, w1, [x2]",
    "LDADD UPDATE_ACQUIRES": "ldaddab w3, w1, [x2]",
    "SWP UPDATE_RELEASES": "swplb w3, w1, [x2]",
    "ADRP": "adrp x1, #0",
    "LDR_LITERAL": "ldr x1, #0",
    "B": "b #0",
    "BL": "bl #0",
    "BR": "br x2",
    "BLR": "blr x2",
    "READ_THREAD_POINTER": "mrs x1, tpidr_el0",
    "TRAP": "brk #1",
    "DEBUG_TRAP": "brk #0xf000",
}
LOGICAL = {f"{name}_IMMEDIATE": name for name in ("AND", "ORR", "EOR", "ANDS")}
# The opcode, its mnemonic with `_` where the unscaled form has `u`, and its register for each size.
ACCESSES = [
    ("STORE", "st_r", {1: "b w", 2: "h w", 4: " w", 8: " x"}),
    ("LOAD", "ld_r", {1: "b w", 2: "h w", 4: " w", 8: " x"}),
    ("LOAD_SIGNED_64", "ld_r", {1: "sb x", 2: "sh x", 4: "sw x"}),
    ("LOAD_SIGNED_32", "ld_r", {1: "sb w", 2: "sh w"}),
    ("STORE_VECTOR", "st_r", {2: " h", 4: " s", 8: " d", 16: " q"}),
    ("LOAD_VECTOR", "ld_r", {2: " h", 4: " s", 8: " d", 16: " q"}),
]
CONDITIONS = ["EQ", "NE", "HS", "LO", "MI", "PL", "VS", "VC", "HI", "LS", "GE", "LT", "GT", "LE"]
# The mnemonics that use the condition flags.
READERS = re.compile(r"adc|sbc|f?ccm[pn]|f?csel|cs(inc|inv|neg)|b\.\w+")
WRITERS = re.compile(r"(add|sub|and)s|f?c?cm[pn]|tst|blr?")


@pytest.fixture
def agree(tmp_path):
    """Check pairs of assembly text and our words or bytes for it."""

    def check(cases):
        source = tmp_path / "cases.s"
        source.write_text("".join(f"{text}\n" for text, _ in cases))
        listing = call(*MC, "--show-encoding", source).decode()
        words = iter(re.findall(r"encoding: \[(.*)\]", listing))
        for text, ours in cases:
            theirs = b"".join(
                bytes(int(byte, 16) for byte in next(words).split(",")) for _ in text.split(";")
            )
            assert (ours if isinstance(ours, bytes) else struct.pack("<I", ours)) == theirs, text

    return check


def written(method, *arguments):
    writer = Writer(CodeBuffer())
    getattr(writer, method)(*arguments)
    return writer.out.getvalue()


def signed(value, bits):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def test_every_operation_in_both_sizes(agree):
    cases = []
    for names, text in OPERATIONS.items():
        opcode = sum(getattr(a64, name) for name in names.split())
        dst, a, b, index = (n if re.search(rf"\b[RFwxsdv]{n}\b", text) else NONE for n in (1, 2, 3, 4))
        for size, integer, real in ((4, "w", "s"), (8, "x", "d")):
            line = re.sub(r"\bF(?=\d)", real, re.sub(r"\bR(?=\d)", integer, text))
            cases.append((line, word_of(opcode, size, dst, a, b) | max(index, 0) << a64.A_SHIFT))
    agree(cases)


def test_operations_state_what_they_do_with_the_flags():
    for names, text in {**OPERATIONS, **LOGICAL, "B_COND": "b.eq", "CBZ": "cbz", "TBZ": "tbz"}.items():
        opcode, mnemonic = getattr(a64, names.split()[0]), text.split()[0].lower()
        if opcode not in (a64.BL, a64.BLR):  # only sequences have them
            assert bool(opcode & READS_FLAGS) == bool(READERS.fullmatch(mnemonic)), names
            assert bool(opcode & WRITES_FLAGS) == bool(WRITERS.fullmatch(mnemonic)), names


def test_sequences_state_what_they_do_with_the_flags(tmp_path):
    built = HandBuilt(AARCH64)
    add_block(built.function, [], HALTS)
    built.function.stack_alignment = 32
    frame = built.frame()
    sequences = {
        name: code
        for name, code in vars(a64).items()
        if isinstance(code, int) and code > a64.SEQUENCE and code & a64.SEQUENCE
    }
    variants = {"UPDATE_LOOP": op.RMW_MAX, "GROW_STACK": a64.PROBES}
    for name, opcode in sequences.items():
        item = instruction(opcode, dst=0, a=2, b=4, base=6, index=7, variant=variants.get(name, 0))
        item.imm = {"PROBE_STACK": -10000, "SAVE": 0, "RESTORE": 0}.get(name, 64)
        item.kind = PROLOGUE if opcode & a64.WORD_BITS >= a64.SAVE & a64.WORD_BITS else PLAIN
        block = MachineBlock()
        append_code(built.function, block, [item])
        built.encoder.code.reset()
        built.encoder.start(built.source, frame)
        built.encoder.encode_block(block, block.boundary, False, False)
        (tmp_path / "bytes").write_text(" ".join(map(hex, built.encoder.code.out.getvalue())))
        listing = call(*MC, "--disassemble", tmp_path / "bytes").decode()
        mnemonics = re.findall(r"^\t([a-z][\w.]*)", listing, re.MULTILINE)
        before_writes = list(itertools.takewhile(lambda word: not WRITERS.fullmatch(word), mnemonics))
        assert mnemonics, name
        assert bool(opcode & WRITES_FLAGS) == (before_writes != mnemonics), name
        assert bool(opcode & READS_FLAGS) == any(map(READERS.fullmatch, before_writes)), name


def test_no_opcode_is_left_out():
    elsewhere = {"FMOV_IMMEDIATE", "MOVI", "B_COND", "CBZ", "TBZ", "PREFETCH", "LDR_LITERAL", *LOGICAL}
    tested = {*" ".join(OPERATIONS).split(), *elsewhere, *(name for name, _, _ in ACCESSES)}
    for name, value in vars(a64).items():
        is_word = isinstance(value, int) and (value & a64.WORD_BITS).bit_count() > 1 and value >> 25
        if is_word and not value & a64.SEQUENCE and name != "WORD_BITS":
            assert name in tested


def logical_values(bits):
    for period in (2, 4, 8, 16, 32, 64)[: bits.bit_length() - 1]:
        for length, start in itertools.product(range(1, period), range(period)):
            run = (1 << length) - 1 << start
            element = (run | run >> period) & (1 << period) - 1
            yield sum(element << shift for shift in range(0, bits, period))


@pytest.mark.parametrize(("size", "letter"), [(4, "w"), (8, "x")])
def test_every_logical_immediate_and_no_other_number(agree, size, letter):
    values = list(logical_values(8 * size))
    cases = []
    for value, name in zip(values, itertools.cycle(LOGICAL)):
        opcode = getattr(a64, name) | immediates.logical_immediate(signed(value, 8 * size), size)
        cases.append((f"{LOGICAL[name]} {letter}1, {letter}2, #{value}", word_of(opcode, size, 1, 2, NONE)))
    agree(cases)
    choose = random.Random(1)
    others = {0, (1 << 8 * size) - 1, *(value ^ 1 << choose.randrange(8 * size) for value in values)}
    for value in others - set(values):
        assert immediates.logical_immediate(signed(value, 8 * size), size) == NONE, hex(value)


@pytest.mark.parametrize(("size", "letter", "formats"), [(4, "s", "fi"), (8, "d", "dq")])
def test_every_float_immediate_and_no_other_number(agree, size, letter, formats):
    def fields(number):
        return immediates.float_immediate(struct.unpack(formats[1], struct.pack(formats[0], number))[0], size)

    numbers = [
        sign * n / 16 * 2.0**power for sign in (1, -1) for n in range(16, 32) for power in range(-3, 5)
    ]
    agree(
        [
            (f"fmov {letter}1, #{n}", word_of(a64.FMOV_IMMEDIATE | fields(n), size, 1, NONE, NONE))
            for n in numbers
        ]
    )
    assert {fields(n) for n in (0.0, -0.0, 32.0, 0.0625, 0.1, 1.03125, float("inf"), float("nan"))} == {NONE}


def test_vector_immediates(agree):
    def word(value, lane):
        data = (value % (1 << 8 * lane)).to_bytes(lane, "little") * (16 // lane)
        return word_of(a64.MOVI | immediates.vector_immediate(data), 16, 1, NONE, NONE)

    cases = [("movi v1.16b, #0xa7", word(0xA7, 1)), ("movi v1.2d, #0", word(0, 8))]
    cases.append(("movi v1.2d, #0xff00ffff000000ff", word(0xFF00FFFF000000FF, 8)))
    for lane, shape in ((2, "8h"), (4, "4s")):
        for shift in range(0, 8 * lane, 8):
            cases.append((f"movi v1.{shape}, #0xa7, lsl #{shift}", word(0xA7 << shift, lane)))
            cases.append((f"mvni v1.{shape}, #0xa7, lsl #{shift}", word(~(0xA7 << shift), lane)))
    agree(cases)
    for data in (bytes(range(16)), b"\1\2\0\0" * 4, b"\1\2" * 8, b"\1".ljust(8, b"\0") * 2):
        assert immediates.vector_immediate(data) == NONE


def test_every_access_in_every_addressing_mode(agree):
    cases = []
    for name, mnemonic, registers in ACCESSES:
        for size, register in registers.items():
            opcode, scale = getattr(a64, name), size.bit_length() - 1
            plain, unscaled = (f"{mnemonic.replace('_', letter)}{register}1" for letter in ("", "u"))
            cases += [
                (f"{plain}, [x2, #{4095 * size}]", written("access", opcode, size, 1, 2, 4095 * size)),
                (f"{unscaled}, [sp, #-256]", written("access", opcode, size, 1, 31, -256)),
                (
                    f"{plain}, [x2], #255",
                    written("access_and_step", opcode, size, 1, 2, 255, a64.STEPS_AFTER),
                ),
                (
                    f"{plain}, [x2, #-3]!",
                    written("access_and_step", opcode, size, 1, 2, -3, a64.STEPS_BEFORE),
                ),
                (f"{plain}, [x2, x3]", written("access_indexed", opcode | a64.UXTX, size, 1, 2, 3, False)),
                (
                    f"{plain}, [x2, w3, sxtw #{scale}]",
                    written("access_indexed", opcode | a64.SXTW, size, 1, 2, 3, True),
                ),
            ]
            if size >= 4:
                pair = f"{mnemonic[:2]}p{register}1, {register[-1]}3"
                for text, offset, when in (
                    ("[x2, #{}]", 63 * size, 0),
                    ("[x2], #{}", -64 * size, a64.STEPS_AFTER),
                    ("[x2, #{}]!", size, a64.STEPS_BEFORE),
                ):
                    cases.append(
                        (
                            f"{pair}, {text.format(offset)}",
                            written("access_pair", opcode, size, 1, 3, 2, offset, when),
                        )
                    )
    agree([*cases, ("prfm pldl1strm, [x2, #8]", written("access", a64.PREFETCH, 8, 1, 2, 8))])


def test_numbers_that_fit_no_field(agree):
    agree(
        [
            ("movz w1, #0xffff", written("constant", 8, 1, 0xFFFF)),
            ("movn x1, #0", written("constant", 8, 1, -1)),
            ("movn w1, #0x1234, lsl #16", written("constant", 8, 1, 0xEDCBFFFF)),
            ("movz x1, #0x8000, lsl #48", written("constant", 8, 1, -(1 << 63))),
            ("orr w1, wzr, #0x55555555", written("constant", 4, 1, 0x55555555)),
            (
                "movn x1, #0xfffd; movk x1, #1, lsl #32",
                written("constant", 8, 1, signed(0xFFFF0001FFFF0002, 64)),
            ),
            (
                "movz w1, #1; movk w1, #2, lsl #16; orr x1, x1, x1, lsl #32",
                written("constant", 8, 1, 0x2000100020001),
            ),
            (
                "orr x1, xzr, #0x5555555555555555; movk x1, #0x5556",
                written("constant", 8, 1, 0x5555555555555556),
            ),
            ("sub sp, sp, #1, lsl #12", written("add", 8, 31, 31, -4096)),
            ("add w1, w2, #0xabc, lsl #12; add w1, w1, #0x123", written("add", 4, 1, 2, 0xABC123)),
            ("movz w17, #0x100, lsl #16; sub x1, sp, x17, uxtx", written("add", 8, 1, 31, -(1 << 24))),
            ("sub x17, x2, #257; ldr x1, [x17]", written("access", a64.LOAD, 8, 1, 2, -257)),
            ("add x17, sp, #8, lsl #12; ldr x1, [x17, #8]", written("access", a64.LOAD, 8, 1, 31, 32776)),
            ("movz w17, #0x8001; str w1, [x2, x17]", written("access", a64.STORE, 4, 1, 2, 0x8001)),
            ("add x17, sp, #512; ldp x1, x3, [x17]", written("access_pair", a64.LOAD, 8, 1, 3, 31, 512)),
        ]
    )


def branch_bytes(branch, distance):
    out = BytesWriter()
    branches.write_branch(out, branch, distance, branches.branch_size(branch, distance))
    return out.getvalue()


def test_branches_at_and_past_the_ends_of_their_ranges(agree):
    forms = [(a64.B_COND, 0, 0, 20, {getattr(a64, name): f"b.{name} " for name in CONDITIONS})]
    forms += [
        (a64.CBZ, size, 0, 20, {0: f"cbz {x}2, ", 1: f"cbnz {x}2, "}) for size, x in ((4, "w"), (8, "x"))
    ]
    forms += [
        (a64.TBZ, 8, bit, 15, {0: f"tbz x2, #{bit}, ", 1: f"tbnz x2, #{bit}, "}) for bit in (0, 31, 32, 63)
    ]
    cases = [(f"b #{distance}", branch_bytes(None, distance)) for distance in (-(1 << 27), (1 << 27) - 4)]
    for opcode, size, bit, reach, texts in forms:
        for condition, text in texts.items():
            branch = Instruction(0)
            branch.op, branch.size, branch.a = opcode, size, 2
            if opcode == a64.B_COND:
                branch.condition = condition
            else:
                branch.variant = immediates.tested_bit(bit) | condition * a64.IF_NOT_ZERO
            for near, far in ((-(1 << reach), -(1 << reach) - 4), ((1 << reach) - 4, 1 << reach)):
                cases.append((f"{text}#{near}", branch_bytes(branch, near)))
                cases.append((f"{texts[condition ^ 1]}#8; b #{far - 4}", branch_bytes(branch, far)))
    agree(cases)
    with pytest.raises(UnsupportedError, match="128 MiB"):
        branch_bytes(None, 1 << 27)
