"""How each kind of record is modelled. This table is part of format version 1, and so never changes.

A schema lists its leading operands in the order in which they are coded, each as its position and a role. After
the bar come the roles of the remaining operands, which alternate if there are two; a `*` says that they are
all alike. A `!` makes the operand part
of the record's descriptor. A schema is only a prediction: any operands below 2**32 can be coded in any role.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.container import codes

NUMBER: Final = 0
TYPE: Final = 1
VALUE: Final = 2  # relative
SIGNED_VALUE: Final = 3
ABSOLUTE_VALUE: Final = 4
TARGET: Final = 5  # a block to branch to
SOURCE: Final = 6  # a phi's predecessor
SIGNATURE: Final = 7  # probably the type that the callee was declared with
ARGUMENT: Final = 8  # a relative value, or metadata if the signature says so
GENERAL: Final = 9  # perhaps near the field's last value, or near the next metadata number or string
DELTA: Final = 10  # near the field's last value
NAME_OFFSET: Final = 11  # where the previous name ended
LINE: Final = 12  # near the last value that followed the same operands
INSTRUCTION: Final = 13  # probably the next load or store
PLACE: Final = 14  # in a permutation
RECENT: Final = 15  # one of the field's last few values
# These take all the remaining operands out of the model, into the section's literals.
TEXT: Final = 16
WORDS: Final = 17
NUMBERS: Final = 18

_LETTERS: Final = "ntvsabpfrgdolikqxwu"
ROLE_MASK: Final = 31
DESCRIBES: Final = 32
POSITION_SHIFT: Final = 6
LAST: Final = 15  # as a position: the record's last operand

_DEBUG_RECORD: Final = "0q 1q 2q 3g|g"
_TABLE: Final = {
    codes.FUNCTION_BLOCK: {
        codes.BINARY: "0v 2n! 1v!|n",
        codes.CAST: "0v 2n! 1t!|n",
        codes.EXTRACT_ELEMENT: "0v|v!",
        codes.INSERT_ELEMENT: "0v 1v|v!",
        codes.SHUFFLE: "0v 1v|v!",
        codes.RETURN: "|v",
        codes.BRANCH: "2v 0b 1b|n",
        codes.SWITCH: "1v 0t 2b|ab",
        codes.INVOKE: "5v! 4f 0n 1n 2b 3b|r",
        codes.PHI: "0t!|sp",
        codes.ALLOCA: "0t! 1t 2a|n",
        codes.LOAD: "0v! 1t!|n",
        codes.EXTRACT_VALUE: "0v|n!",
        codes.INSERT_VALUE: "0v 1v|n!",
        codes.COMPARE: "0v 1v! 2n!|n",
        codes.SELECT: "2v 0v! 1v!|n",
        codes.INDIRECT_BRANCH: "0t 1v|b*",
        codes.CALL: "3v! 2f 0n 1n|r",
        codes.LOCATION: "2q 3q 0l 1n 4n 5g|n",
        codes.RESUME: "|v",
        codes.ATOMIC_LOAD: "0v! 1t!|n",
        codes.GEP: "2v 1t! 3v! 0n|v!",
        codes.STORE: "0v! 1v|n",
        codes.ATOMIC_STORE: "0v! 1v|n",
        codes.CMPXCHG: "0v 1v 2v|n",
        codes.LANDING_PAD: "0t! 1n 2n|nv",
        codes.OPERAND_BUNDLE: "0n|v",
        codes.UNARY: "0v|n",
        codes.FREEZE: "|v",
        codes.ATOMIC_RMW: "0v 1v|n",
        codes.DEBUG_VALUE: _DEBUG_RECORD,
        codes.DEBUG_DECLARE: _DEBUG_RECORD,
        codes.DEBUG_ASSIGN: _DEBUG_RECORD,
        codes.DEBUG_SIMPLE_VALUE: "1q 0l 2n 3n|g",
    },
    codes.CONSTANTS_BLOCK: {
        codes.CONSTANT_SET_TYPE: "0t!|n",
        codes.CONSTANT_INTEGER: "0g!|n",
        codes.CONSTANT_FLOAT: "|w",
        codes.CONSTANT_AGGREGATE: "|g!",
        codes.CONSTANT_STRING: "|x",
        codes.CONSTANT_C_STRING: "|x",
        codes.CONSTANT_DATA: "|w",
        codes.CONSTANT_ASSEMBLY: "0t|u",
    },
    codes.MODULE_BLOCK: {
        codes.MODULE_TRIPLE: "|x",
        codes.MODULE_DATA_LAYOUT: "|x",
        codes.MODULE_ASSEMBLY: "|x",
        codes.MODULE_SECTION: "|x",
        codes.MODULE_SOURCE_NAME: "|x",
        codes.MODULE_VARIABLE: "0o 1n 3n 5n 2g 4g|g",
        codes.MODULE_FUNCTION: "0o 1n 4n 5n 3n 2g 6g|g",
        codes.MODULE_ALIAS: "0o 1n|g",
    },
    codes.TYPE_BLOCK: {
        codes.TYPE_NAME: "|x",
        codes.TYPE_STRUCT: "0n|t*",
        codes.TYPE_NAMED_STRUCT: "0n|t*",
        codes.TYPE_FUNCTION: "0n|t*",
        codes.TYPE_ARRAY: "1t 0n|n",
    },
    codes.METADATA_BLOCK: {
        codes.METADATA_OLD_STRING: "|x",
        codes.METADATA_NAME: "|x",
        codes.METADATA_INDEX: "|n*",
        codes.METADATA_NODE: "|g!*",
        codes.METADATA_DISTINCT_NODE: "|g!*",
    },
    codes.ATTACHMENT_BLOCK: {codes.METADATA_ATTACHMENT: "0i|ng"},
    codes.USE_LIST_BLOCK: {1: "15d|k*", 2: "15d|k*"},
    codes.VALUE_NAMES_BLOCK: {
        codes.VALUE_NAME: "0n|x",
        codes.BLOCK_NAME: "0n|x",
        codes.FUNCTION_OFFSET: "0d 1d|x",
    },
    codes.ATTRIBUTE_GROUP_BLOCK: {codes.ATTRIBUTE_GROUP: "0d 1n|u"},
    codes.IDENTIFICATION_BLOCK: {codes.IDENTIFICATION_PRODUCER: "|x"},
    codes.METADATA_KINDS_BLOCK: {codes.METADATA_KIND: "0d|x"},
    codes.BUNDLE_TAGS_BLOCK: {1: "|x"},
    codes.SYNC_SCOPES_BLOCK: {1: "|x"},
}
# The code and the number of operands, where 7 stands for any more, of the commonest instructions.
COMMON_INSTRUCTIONS: Final[list[tuple[int, int]]] = [
    (codes.BRANCH, 1),
    (codes.BRANCH, 3),
    (codes.COMPARE, 3),
    (codes.CAST, 3),
    (codes.LOAD, 4),
    (codes.STORE, 4),
    (codes.GEP, 4),
    (codes.GEP, 5),
    (codes.BINARY, 3),
    (codes.BINARY, 4),
    (codes.PHI, 5),
    (codes.PHI, 7),
    (codes.CALL, 5),
    (codes.CALL, 6),
    (codes.CALL, 7),
]
_BLOCKS: Final = 32
_CODES: Final = 128


@final
class Schema:
    """A parsed schema. A step is a role, DESCRIBES, and a position."""

    def __init__(self, text: str) -> None:
        lead, _, tail = text.partition("|")
        self.steps = vec[i64]()
        self.ends_first = False
        for word in lead.split():
            position = int(word.rstrip("!")[:-1])
            self.ends_first = self.ends_first or position == LAST
            self.steps = append(self.steps, position << POSITION_SHIFT | _step(word.lstrip("0123456789")))
        self.is_list = tail.endswith("*")
        tail = tail.rstrip("*")
        self.even = _step(tail)
        self.odd = _step(tail.rstrip("!")[-1] + tail[len(tail.rstrip("!")) :])
        self.is_literal = self.even >= TEXT and self.even & DESCRIBES == 0


def _step(word: str) -> int:
    return _LETTERS.index(word[0]) | (DESCRIBES if word.endswith("!") else 0)


DEFAULT: Final = Schema("|g!")
PLAIN: Final = Schema("|n!")
OMITTED_STRING: Final = Schema("|x")
CALL_WITH_FLAGS: Final = Schema("4v! 3f 0n 1n 2n|r")
FUNCTION_ATTACHMENT: Final = Schema("|ng")


def _index() -> vec[Schema]:
    schemas = vec[Schema]([DEFAULT] * (_BLOCKS * _CODES))
    for block, texts in _TABLE.items():
        for code, text in texts.items():
            schemas[block * _CODES + code] = Schema(text)
    return schemas


_SCHEMAS: Final = _index()


def schema_for(block: i64, code: i64) -> Schema:
    """Return the usual schema of a record."""
    return _SCHEMAS[block * _CODES + code] if 0 <= block < _BLOCKS and code < _CODES else DEFAULT
