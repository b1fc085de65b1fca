"""Turn text written for LLVM's assembler into statements that the GNU assembler reads the same way."""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.errors import printable, unsupported
from bitmill.inline_asm.dialect import Dialect

# The names that bitmill adds to the text. Each is followed by a global's index.
RESERVED: Final = b"__bitmill_"
GLOBAL: Final = RESERVED + b"global_"
SECTION: Final = b".text." + RESERVED
VERSIONS: Final = b"." + RESERVED + b"versions"  # the section that lists the arguments of each `.symver`

# `assembler/tool.py` is what keeps files from being read: a macro can spell these without naming them.
_REFUSED: Final = (b".incbin", b".include", b".weakref", b".cfi_sections")
# In a function, these would change what bitmill's own unwind entry says of it.
_REFUSED_INLINE: Final = (
    *(b".cfi_startproc", b".cfi_endproc", b".cfi_personality", b".cfi_lsda", b".cfi_signal_frame"),
    *(b".cfi_return_column", b".cfi_b_key_frame", b".cfi_mte_tagged_frame"),
)
_IGNORED: Final = (b".addrsig", b".addrsig_sym")

_NOT_IN_LABELS: Final = b' \t"%*[(,'
_NEWLINE: Final = ord("\n")
_SEMICOLON: Final = ord(";")
_QUOTE: Final = ord('"')
_APOSTROPHE: Final = ord("'")
_BACKSLASH: Final = ord("\\")
_SLASH: Final = ord("/")
_HASH: Final = ord("#")
_SPACE: Final = ord(" ")


def enter_section(function: i64) -> bytes:
    """Return the directive for the section in which a function is assembled."""
    return b'.section %s%d,"ax",%%progbits' % (SECTION, function)


def statements(text: bytes, dialect: Dialect, section: bytes = b"") -> list[bytes]:
    """Split text into labels and statements, without comments. In a function, `section` stands for `.text`."""
    found: list[bytes] = []
    for line in _split(text, dialect.has_hash_comments):
        start: i64 = 0
        while (end := _end_of_label(line, start)) > start:
            found.append(line[start:end].strip())
            start = end
        statement = line[start:].strip()
        if statement.startswith(b"."):
            statement = _directive(statement, dialect, section)
        if statement:
            found.append(statement)
    return found


def _directive(statement: bytes, dialect: Dialect, section: bytes) -> bytes:
    length = len(statement.split(None, 1)[0].split(b'"')[0])
    name, arguments = statement[:length], statement[length:].strip()
    lowered = name.lower()
    if lowered in _REFUSED or (section and lowered in _REFUSED_INLINE):
        raise unsupported(f"the assembler directive {printable(lowered)}")
    if lowered == b".symver":
        # It also concerns code that the assembler never sees, but its macros and conditions apply.
        return b'.pushsection %s; .asciz "%s"; .popsection' % (VERSIONS, arguments.replace(b'"', b""))
    if lowered in _IGNORED:
        return b""
    is_text = lowered == b".section" and arguments.split(b",")[0].strip(b' \t"') == b".text"
    if section and (is_text or (lowered == b".text" and not arguments)):
        return section
    return dialect.translate(name, arguments)


def _end_of_label(line: bytes, start: i64) -> i64:
    """Return the end of a label that begins at `start`, or `start`."""
    end = line.find(b":", start) + 1
    name = line[start : end - 1].strip() if end else b""
    return end if name and name.translate(None, _NOT_IN_LABELS) == name else start


def _split(text: bytes, has_hash_comments: bool) -> list[bytes]:
    lines: list[bytes] = []
    line = BytesWriter()
    is_blank = True
    position: i64 = 0
    while position < len(text):
        char: i64 = text[position]
        end = position + 1
        following = text[end : end + 1] if char == _SLASH else b""
        if char == _NEWLINE or char == _SEMICOLON:
            lines.append(line.getvalue())
            line.truncate(0)
            is_blank = True
        elif following == b"/" or (char == _HASH and (has_hash_comments or is_blank)):
            end = _find(text, b"\n", position)
        elif following == b"*":
            end = _find(text, b"*/", position + 2) + 2
            line.append(_SPACE)
        elif char == _QUOTE or char == _APOSTROPHE:
            end = _end_of_literal(text, position)
            line.write(text[position:end])
            is_blank = False
        else:
            line.append(char)
            is_blank = is_blank and char <= _SPACE
        position = end
    lines.append(line.getvalue())
    return lines


def _find(text: bytes, wanted: bytes, start: i64) -> i64:
    position = text.find(wanted, start)
    return len(text) if position < 0 else position


def _end_of_literal(text: bytes, start: i64) -> i64:
    """A character's closing apostrophe is optional."""
    delimiter: i64 = text[start]
    position = start + 1
    while position < len(text) and text[position] != _QUOTE and delimiter == _QUOTE:
        position += 2 if text[position] == _BACKSLASH else 1
    if delimiter == _APOSTROPHE and position < len(text):
        position += 2 if text[position] == _BACKSLASH else 1
    return position + 1 if position < len(text) and text[position] == delimiter else position
