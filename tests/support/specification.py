"""A second decoder of packed files, which follows docs/packed-format.md and shares no code with bitmill.

It keeps the page's names, and reads the schemas from the page itself. So a test can show that the page is enough.
"""

import copy
import io
import lzma
import re
import zlib
from collections import defaultdict

from tests.support.tools import ROOT

M = 2**32 - 1
S = 0x2F0B5
SHIFT = (1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 5)
TERMINATORS = (10, 11, 12, 13, 15, 31, 39, 48, 49, 52, 57)
FLOAT_BYTES = {10: 2, 23: 2, 3: 4, 4: 8, 13: 10, 14: 16}
PAGE = (ROOT / "docs/packed-format.md").read_text()
COMMON = [(int(code) + 7) << 6 | int(count) for code, count in re.findall(r"\((\d+),(\d)\)", PAGE)]
ROWS = re.findall(r"Block (\d+), codes? ([\d, ]+) \| `(.*)`", PAGE)
SCHEMAS = {(int(b), int(c)): text.replace("\\", "") for b, codes, text in ROWS for c in codes.split(",")}


def mix(h, v):
    p = (h + (v & M) + 1) * 0x2F0B4C47
    return (p ^ p >> 29) & 0x7FFFFFFF


def unzigzag(t):
    return -1 - (t >> 1) if t & 1 else t >> 1


def vbr(next_byte):
    value, shift = 0, 0
    while True:
        byte = next_byte()
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            return value


def touch(recent, value):
    recent.pop(recent.index(value) if value in recent else -1)
    recent.insert(0, value)


class Bytes(io.BytesIO):
    def word(self, size):
        return int.from_bytes(self.read(size), "big")

    def vbr(self):
        return vbr(lambda: self.word(1))

    def string(self):
        return self.read(self.vbr())


class Table:
    def __init__(self, bits, empty):
        self.items = [empty] * 2**bits

    def __getitem__(self, index):
        return self.items[index % len(self.items)]

    def __setitem__(self, index, item):
        self.items[index % len(self.items)] = item


class ContextModel:
    def __init__(self):
        self.types, self.widths, self.globals, self.bodies, self.module_values = [], [], [], [], 0
        self.start([])

    def start(self, parameters):
        self.base = self.next = self.module_values
        self.live, self.holder, self.descriptors, self.used = {}, {}, {}, set()
        self.instructions, self.edges, self.ends, self.sources = [], defaultdict(list), {}, {}
        self.values, self.targets, self.current, self.anchor = [-1] * 16, [-1] * 16, 0, 0
        for n, type in enumerate(parameters[:255], 1):
            self.add(mix(mix(0, n), type))
        self.constants = self.results = self.last = self.next

    def add(self, d):
        self.descriptors[self.next], self.live[d % 4096], self.holder[d % 4096] = d, 2**39 + d, self.next
        self.next += 1

    def define(self, block, code, operands):
        if block == 17 and code not in (1, 19):
            width = (
                operands[0] // 8 if code == 7 and operands[0] in (8, 16, 32, 64) else FLOAT_BYTES.get(code, 0)
            )
            is_sequence = code in (11, 12) and operands[1] < len(self.widths)
            self.widths.append(self.widths[operands[1]] if is_sequence else width)
            self.types.append((code, operands))
        elif block == 8 and code in (7, 8, 14, 18):
            self.globals.append(operands[2])
            self.bodies += [operands[2]] * (code == 8 and operands[4] == 0)
            self.module_values += 1
        elif block == 11:
            self.module_values += 1

    def members(self, type):
        return self.types[type][1][1:] if 0 <= type < len(self.types) and self.types[type][0] == 21 else []

    def instruction(self, code, operands, descriptor):
        self.instructions.append(descriptor << 8 | code & 255)
        has_result = code == 52 or code not in (*TERMINATORS, 36, 44, 45)
        if code in (13, 34, 57):
            position = {13: 4, 57: 4 + operands[3], 34: 2 + (operands[1] >> 17 & 1)}[code]
            has_result = self.types[self.members(operands[position])[0]][0] != 2
        if has_result:
            self.add(mix(descriptor, self.next - self.results) if code == 19 else descriptor)
        if code in TERMINATORS:
            self.ends[self.current] = self.next
            self.current = self.anchor = self.current + 1

    def unused(self):
        return sum(
            1 << k
            for k in range(3)
            if self.next - 1 - k >= self.results and self.next - 1 - k not in self.used
        )

    def entries(self):
        return min(len(self.edges[self.current]), 3)

    def access(self, n):
        found = [i for i, entry in enumerate(self.instructions[n : n + 256], n) if entry & 255 in (20, 44)]
        return found[0] if found else n


class Coder:
    def __init__(self, content, model, tables=None):
        fields = Bytes(content)
        self.parameter, _, length, compressed = fields.vbr(), fields.vbr(), fields.vbr(), fields.string()
        settings = [{"id": lzma.FILTER_LZMA2, "dict_size": min(max(length, 2**12), 2**26)}]
        self.literals = Bytes(
            lzma.decompress(compressed, lzma.FORMAT_RAW, filters=settings) if length else b""
        )
        self.coded, self.model, b = Bytes(fields.read() + bytes(5)), model, self.parameter
        self.range, self.point = 2**40 - 1, self.coded.word(5)
        self.tables = copy.deepcopy(tables) or (
            Table(b + 1, (0, 0)),
            [Table(b - 1, (0, 0, 0)) for _ in "ls"],
            Table(b - 2, 0),
        )
        self.probabilities, self.slots, self.memory = self.tables

    def bit(self, c):
        p, n = self.probabilities[c]
        split = self.range * (p + 32768) >> 16
        b = int(self.point < split)
        self.range, self.point = (split, self.point) if b else (self.range - split, self.point - split)
        self.probabilities[c] = p + (((32728 if b else -32729) - p) >> SHIFT[n]), min(n + 1, 15)
        if self.range < 2**24:
            self.range, self.point = self.range << 16, self.point << 16 | self.coded.word(2)
        return b

    def tree(self, k, c):
        node = 1
        for _ in range(k):
            node = 2 * node + self.bit(c + node)
        return node - 2**k

    def number(self, c):
        length = self.tree(4, c)
        length += self.tree(6, c + 16) if length == 15 else 0
        value, c = min(length, 1), mix(c, length)
        while value.bit_length() < length:
            k = min(4, length - value.bit_length())
            g = self.tree(k, c)
            value, c = value << k | g, mix(c, g)
        return value

    def type_id(self, c):
        def byte():
            nonlocal c
            c = mix(c, value := self.tree(8, c))
            return value

        return short if (short := vbr(byte)) != 2**24 - 1 else vbr(byte)

    def slot(self, slots, h):
        token, check, confidence = slots[h]
        is_live = token < 2**39 or self.model.live.get(token % 4096) == token
        return token, confidence if check == h >> 18 and is_live else 0

    def guess(self, long, short, f, miss):
        (s, cs), (first, cl) = self.slot(self.slots[1], short), self.slot(self.slots[0], long)
        if cs == 7 and self.tree(1, f):
            return s
        state, token = f + 1 + 8 * cl + cs, None
        if cl > 0 and (first != s or cs == 0):
            token, state = first if self.tree(1, state + 64) else None, state + 128
        if token is None:
            token = s if 0 < cs < 7 and self.tree(1, state) else miss()
        for slots, h in zip(self.slots, (long, short), strict=True) if token < 2**40 else ():
            old, check, confidence = slots[h]
            if check != h >> 18:
                slots[h] = token, h >> 18, 2
            elif old == token:
                slots[h] = token, check, min(max(confidence + 1, 3), 7)
            else:
                slots[h] = (old, check, confidence // 2 + 1) if confidence > 3 else (token, check, 1)
        return token

    def symbol(self, long, short, f):
        return self.guess(long, short, f, lambda: self.number(f + 256))


class Section(Coder):
    def __init__(self, content, model, tables=None, is_core=True):
        super().__init__(content, model, tables)
        self.is_core, self.blocks, self.body, self.recents = is_core, [-1], 0, [[-1] * 16 for _ in range(64)]
        self.previous = self.d1 = self.d2 = self.d3 = self.type = self.attached = self.name_end = (
            self.token
        ) = 0
        self.next_metadata = self.module_metadata = self.next_string = self.strings_end = 0
        self.signature = self.v = -1

    def entry(self):
        model, block = self.model, self.blocks[-1]
        f, hint = mix(mix(2, block), self.previous), 0
        if block == 12 and self.is_core:
            hint = model.unused() + (8 * model.entries() if self.previous in TERMINATORS else 0)
        elif block == 16 and self.attached < len(model.instructions):
            hint = model.instructions[model.access(self.attached)] & 255
        short = mix(self.d1, hint)
        long = mix(mix(short, self.d2), self.d3)
        shape = self.guess(long, short, f, lambda: self.spell_shape(block, mix(f, hint)))
        self.code = code = (shape >> 6) - 7
        if code == -5:
            return code, [], None
        self.long, seed = mix(long, shape), mix(mix(0, block), 4 * code + (shape >> 3 & 3))
        seed = mix(seed, self.type) if block == 11 and code != 1 else seed
        lead, tail = self.schema(block, code, shape).split("|")
        self.count = len(lead.split()) if tail in "xuw" else shape & 7
        if self.count == 7:
            self.count += self.symbol(self.long, mix(seed, self.d1), seed)
        self.descriptor, self.operands = seed, [0] * self.count
        self.decode_operands(lead.split(), tail, seed)
        operands = self.operands
        if tail in "xuw":
            operands += self.literal(tail)
            first = [*operands, 0][0]
            self.descriptor = mix(mix(self.descriptor, len(operands)), first ^ first >> 32)
        blob = self.literals.string() if shape & 32 else None
        if self.is_core:
            self.update_model(block, code, operands)
        self.follow(code, operands, self.descriptor)
        return code, operands, blob

    def spell_shape(self, block, x):
        if block == 12 and self.is_core and (r := self.tree(4, x)) < 15:
            return COMMON[r]
        return (c := self.number(x + 32)) << 6 | self.tree(6, mix(mix(3, block), c))

    def schema(self, block, code, shape):
        if code < 0 or shape & 8:
            return "|x" if code == -7 else "|n!"
        if shape & 16:
            return "4v! 3f 0n 1n 2n|r" if code == 34 else "|ng"
        return SCHEMAS.get((block, code), "|g!")

    def literal(self, role):
        literals, width = self.literals, self.model.widths[self.type] if role == "w" else 0
        if role == "x":
            return list(literals.string())
        if role == "u" or self.code == 22:
            return [literals.word(width) if width else literals.vbr() for _ in range(literals.vbr())]
        words = [literals.word(min(width, 8))] + ([literals.word(width - 8)] if width > 8 else [])
        return words[::-1] if width == 16 else words

    def update_model(self, block, code, operands):
        model = self.model
        if code == -2 and operands[0] == 12:
            model.start(model.members(model.bodies[self.body])[1:])
            self.body += 1
        elif code >= 0 and block == 12:
            if code not in (1, 33, 35, 55, *range(60, 67)):
                model.instruction(code, operands, self.descriptor)
        elif (block, code) == (11, 1):
            self.type = operands[0]
        elif code >= 0 and 12 not in self.blocks:
            model.define(block, code, operands)
        elif code >= 0 and block == 11:
            model.add(self.descriptor)
            model.results = model.next

    def follow(self, code, operands, descriptor):
        self.d1, self.d2, self.d3, self.previous = descriptor, self.d1, self.d2, code & 255
        first, second, *_ = *operands, 0, 0
        if code == -2:
            self.blocks.append(first)
            self.attached, self.next_metadata = 0, self.module_metadata if first == 12 else self.next_metadata
        elif code == -1:
            self.blocks.pop()
        elif self.blocks[-1] == 15:
            if code == 35:
                self.next_string, self.strings_end = self.next_metadata + 1, self.next_metadata + first
            takes_one = code == -7 or (code >= 0 and code not in (4, 6, 10, 36, 38, 39))
            self.next_metadata += first if code in (35, -6) else takes_one
            self.module_metadata = self.module_metadata if 12 in self.blocks else self.next_metadata
        elif self.blocks[-1] == 8 and code >= 7 and code != 12:
            self.name_end = first % 2**31 + second % 2**31

    def decode_operands(self, lead, tail, f):
        code, count = self.code, self.count
        key = f if code == 34 else mix(f, count)
        self.long, self.short, self.origin = mix(self.long, count), mix(key, self.d1), self.model.next
        for word in lead:
            position, f = int(re.match(r"\d+", word)[0]), f + S
            position = count - 1 if position == 15 else position
            if 0 <= position < count:
                self.operand(position, word.lstrip("0123456789"), f, 0)
                self.short = key = mix(key, self.meaning)
        positions = range(count - 1) if lead[:1] == ["15d"] else range(len(lead), count)
        earlier = 0
        for i, position in enumerate(positions):
            if len(tail.rstrip("!*")) == 2:
                j = i ^ 1 if code == 16 else i
                j, role = (j, tail[j % 2]) if j < len(positions) else (i, "n")
                self.operand(positions[j], role, f + S * (1 + j % 2), j)
                self.short = (
                    mix(f + i % 2, earlier) if code == 12 or i >= 7 else mix(self.short, self.meaning)
                )
                earlier = self.meaning
            elif "*" in tail or len(positions) > 24:
                before = self.short
                self.operand(position, tail, f + S, i)
                if i < 7:
                    self.short = key = mix(key, self.meaning)
                else:
                    self.long, self.short = mix(before, self.token), mix(f, self.token)
            else:
                f += S
                if tail == "r":
                    self.short = mix(key, i)
                elif tail == "n" and i > 0:
                    self.short = mix(f, self.meaning)
                elif tail[0] == "g" and i > 0 and self.blocks[-1] != 11:
                    self.short = mix(f, self.operands[position - 1])
                self.operand(position, tail, f, i)
                if tail != "r":
                    self.short = key = mix(key, self.meaning)

    def operand(self, position, word, f, i):
        role = "n" if not self.is_core and word[0] in "vsabpfr" else word[0]
        self.meaning = None
        value = getattr(self, f"role_{role}")(f, i)
        self.operands[position] = value = value if role in "nt" else value & M
        self.meaning = self.token if role in "bpdo" else value if self.meaning is None else self.meaning
        self.long = mix(self.long, self.token)
        if "!" in word and not (role == "v" and self.v >= self.model.results and self.code not in (20, 44)):
            self.descriptor = mix(self.descriptor, self.meaning)

    def role_n(self, f, i=0):
        self.token = self.symbol(self.long, self.short, f)
        return self.token

    def near(self, x, f):
        return (x + unzigzag(self.role_n(f))) & M

    def role_t(self, f, i):
        self.token = self.guess(self.long, self.short, f, lambda: self.type_id(f + 256))
        return self.token

    def role_v(self, f, i):
        return self.model.next - self.value(self.model.next, f)

    def role_a(self, f, i):
        return self.value(self.model.next, f)

    def role_s(self, f, i):
        distance = (self.model.next - self.value(self.origin, f) + 2**31) % 2**32 - 2**31
        return abs(distance) << 1 | (distance < 0)

    def role_r(self, f, i):
        parameter = self.model.members(self.signature)[1:63][i : i + 1]
        if not parameter or self.model.types[parameter[0]][0] != 16:
            return self.role_v(f, i)
        self.meaning = self.role_g(f + i, i)
        return self.model.next - self.meaning

    def role_f(self, f, i):
        is_declared = self.v < len(self.model.globals) and self.tree(1, f)
        self.signature = self.token = self.model.globals[self.v] if is_declared else self.role_t(f + 1, i)
        return self.signature

    def role_b(self, f, i):
        model, t = self.model, self.role_n(f)
        model.anchor += unzigzag(t - 17) if t > 16 else 0
        block = model.current + 1 if t == 0 else model.targets[t - 1] if t <= 16 else model.anchor
        if t != 0:
            touch(model.targets, block)
        if 1 <= block - model.current <= 65535:
            model.edges[block].insert(0, model.current)
        return block

    def role_p(self, f, i):
        model, e = self.model, self.model.entries()
        self.short = mix(self.short, e)
        if (t := self.role_n(mix(f, e))) != 0:
            model.sources[i] = (
                model.edges[model.current].pop(t - 1) if t <= 16 else model.current + unzigzag(t - 17)
            )
        self.origin = model.ends.get(model.sources[i], model.next)
        return model.sources[i]

    def role_g(self, f, i):
        def miss():
            w = self.tree(2, f + 256)
            d = self.number(mix(f, w))
            return (
                d
                if w == 0
                else unzigzag(d) + (self.memory[f] & M, self.next_metadata, self.next_string)[w - 1]
            )

        self.token = value = self.guess(self.long, self.short, f, miss)
        self.memory[f] = value or self.memory[f]
        if 0 <= value - self.next_string <= 3 and value <= self.strings_end:
            self.next_string = value + 1
        return value

    def role_d(self, f, i):
        self.memory[f] = self.near(self.memory[f] & M, f)
        return self.memory[f]

    def role_o(self, f, i):
        return self.near(self.name_end, f)

    def role_l(self, f, i):
        m = self.memory[self.short]
        value = self.near(m & M, f + 512) if m >> 32 == self.short >> 14 else self.near(self.memory[f] & M, f)
        self.memory[f] = value
        self.memory[self.short] = ((self.short >> 14) << 32) + value
        return value

    def role_i(self, f, i):
        value = self.near(self.model.access(self.attached), f)
        self.attached, self.short, self.meaning = value + 1, 0, [*self.model.instructions[value:], 0][0]
        return value

    def role_k(self, f, i):
        x, y = (-1, 5) if i == 0 else (self.operands[i - 1], min(self.token, 4))
        return self.near(x, mix(mix(f, self.count.bit_length()), y))

    def role_q(self, f, i):
        recent, t = self.recents[(f >> 10) % 64], self.role_n(f)
        if t >= 16:
            self.memory[f] = (self.memory[f] & M) + unzigzag(t - 16)
        touch(recent, value := recent[t] if t < 16 else self.memory[f])
        return value

    def value(self, origin, f):
        model = self.model
        self.token = token = self.guess(
            self.long, self.short, f, lambda: self.value_token(self.spell(origin, f), origin)
        )
        if token >= 2**39:
            v = model.holder[token % 4096]
        else:
            v = (token >> 1 if token & 1 else origin - unzigzag(token >> 1)) & M
        if model.base <= v < model.next:
            model.used.add(v)
            if v < model.results:
                model.last = v
            elif model.next - v > 1:
                touch(model.values, v)
        self.v, self.meaning = v, v if v < model.base else model.descriptors.get(v, -1)
        return v

    def spell(self, origin, f):
        model, u = self.model, self.model.unused()
        w = self.tree(3, mix(f, u))
        c, n = mix(f, 8 + w), model.results - model.constants
        by_count = mix(4, n) if n <= 24 else mix(mix(f, n), model.results)
        v = (
            lambda: origin - 1 - self.number(mix(c, u)),
            lambda: model.values[self.tree(4, c)],
            lambda: model.base + self.number(c),
            lambda: origin + self.number(c),
            lambda: model.last + 1 if self.tree(1, c) else model.constants + self.number(by_count),
            lambda: sorted(set(range(model.constants, model.results)) - model.used)[self.number(c)],
            lambda: self.number(c),
            lambda: self.memory[f] + 1 + self.tree(5, c),
        )[w]() & M
        if w >= 6 and self.memory[mix(6, v)] != v:
            self.memory[mix(6, v)] = self.memory[f] = v
        return v

    def value_token(self, v, origin):
        model, back = self.model, origin - v
        if v < model.base:
            return 2 * v + 1
        if v < model.next and not (v >= model.results and 0 < back <= 2):
            if model.holder[model.descriptors[v] % 4096] == v:
                return 2**39 + model.descriptors[v]
            if v in model.used and back > 24:
                return 2 * v + 1
        return 2 * (2 * back if back >= 0 else -2 * back - 1)


def read_blocks(data):
    file, checksum, contents = Bytes(data), 0, []
    assert file.read(5) == b"\x89MIL\1"
    start = 0
    while file.tell() < len(data):
        contents.append(file.read(file.vbr() >> 8))
        checksum = zlib.crc32(data[start : file.tell()], checksum)
        assert file.word(4) == checksum
        start = file.tell()
    return contents[:-1]


def next_entry(extras, core):
    code, operands, blob = extras.entry()
    if code == -5:
        while code in (-5, -6, -7):
            code, operands, blob = core.entry()
        extras.follow(code, operands, core.descriptor)
    if code < 0:
        return code, None, operands, blob
    f = mix(mix(1, extras.blocks[-1]), code)
    s = mix(f, min(len(operands), 7))
    return code, extras.symbol(mix(s, extras.d1), s, f), operands, blob


def decode(data):
    """Return the code, abbreviation id, operands and blob of each entry of a file with one module."""
    first, *chunks, last = read_blocks(data)
    model = ContextModel()
    header, extras = Section(first, model), Section(last, model, is_core=False)
    extras.literals.string(), extras.literals.string()
    outline, bodies, tables = [], [], header.tables
    while (entry := next_entry(extras, header))[0] != -4 or len(extras.blocks) > 1:
        outline.append(entry)
    extras.blocks.append(8)
    for content in chunks:
        chunk = Section(content, model, tables)
        chunk.blocks, chunk.body, chunk.module_metadata = [-1, 8], len(bodies), header.module_metadata
        tables = tables if bodies else chunk.tables
        model.start([])
        for _ in range(chunk.parameter):
            bodies.append([next_entry(extras, chunk)])
            while len(extras.blocks) > 2:
                bodies[-1].append(next_entry(extras, chunk))
    return [inner for entry in outline for inner in (bodies.pop(0) if entry[0] == -4 else [entry])]
