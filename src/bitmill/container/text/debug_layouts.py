"""The fields of each kind of debug node, in the order of its record.

A field is a letter for its kind and then its name. `=3` gives a default. `>flags:2` makes it bits of another field.
"""

from typing import Final, final

from librt.vecs import append
from mypy_extensions import i64, mypyc_attr

from bitmill.container.text.names import Names
from bitmill.support.tables import NO_IDS, NONE

NUMBER: Final = 0  # or words that stand for numbers, joined by `|`
NODE: Final = 1
STRING: Final = 2
SIZE: Final = 3  # a number, or from LLVM 21 on a node
BOUND: Final = 4  # a node, which a number stands for
SCOPE: Final = 5  # a node that cannot be absent
SUCCESSOR: Final = 6  # a number, to which the record adds one
WIDE: Final = 7  # an integer of any size
LANGUAGE_NAME: Final = 8  # a number, which the record marks in its highest bit
_LETTERS: Final = b"#!'$~@+*%"

LOCATION: Final = 7
ENUMERATOR: Final = 14
COMPOSITE_TYPE: Final = 18
EXPRESSION: Final = 29
GENERIC_SUBRANGE: Final = 45
ARGUMENT_LIST: Final = 46
DISTINCT: Final = 1  # a bit of the first field. Its default has the others, which give the record's version

_TYPE: Final = b"#tag 'name !file #line !scope !baseType $size #align $offset #flags "
_BOUNDS: Final = b"~count ~lowerBound ~upperBound ~stride"
_LAYOUTS: Final = {
    b"DILocation": (LOCATION, 0, b"#line #column @scope !inlinedAt #isImplicitCode #atomGroup #atomRank"),
    b"DISubrange": (13, 4, _BOUNDS),
    b"DIEnumerator": (ENUMERATOR, 4, b"#_bits 'name *value #isUnsigned>_first:1"),
    b"DIBasicType": (
        15,
        0,
        b"#tag=0x24 'name $size #align #encoding #flags #num_extra_inhabitants #dataSize",
    ),
    b"DIFile": (16, 0, b"'filename 'directory #checksumkind 'checksum 'source"),
    b"DIDerivedType": (
        17,
        0,
        _TYPE + b"!extraData +dwarfAddressSpace !annotations #ptrAuthKey "
        b"#ptrAuthIsAddressDiscriminated>ptrAuthKey:4 #ptrAuthExtraDiscriminator>ptrAuthKey:5 "
        b"#ptrAuthIsaPointer>ptrAuthKey:21 #ptrAuthAuthenticatesNullValues>ptrAuthKey:22",
    ),
    b"DICompositeType": (
        COMPOSITE_TYPE,
        2,
        _TYPE
        + b"!elements #runtimeLang !vtableHolder !templateParams 'identifier !discriminator !dataLocation "
        b"!associated !allocated ~rank !annotations #num_extra_inhabitants !specification #enumKind=0xFFFFFFFF "
        b"!bitStride",
    ),
    b"DISubroutineType": (19, 2, b"#flags !types #cc"),
    b"DICompileUnit": (
        20,
        0,
        (
            b"#language !file 'producer #isOptimized 'flags #runtimeVersion 'splitDebugFilename #emissionKind !enums "
            b"!retainedTypes #_subprograms !globals !imports #dwoId !macros #splitDebugInlining=1 "
            b"#debugInfoForProfiling #nameTableKind #rangesBaseAddress 'sysroot 'sdk #sourceLanguageVersion "
            b"%sourceLanguageName>language:0"
        ),
    ),
    b"DISubprogram": (
        21,
        6,
        (
            b"!scope 'name 'linkageName !file #line !type #scopeLine !containingType #spFlags=8 #virtualIndex #flags "
            b"!unit !templateParams !declaration !retainedNodes #thisAdjustment !thrownTypes !annotations "
            b"'targetFuncName #keyInstructions #virtuality>spFlags:0 #isLocal>spFlags:2 #isDefinition>spFlags:3 "
            b"#isOptimized>spFlags:4"
        ),
    ),
    b"DILexicalBlock": (22, 0, b"!scope !file #line #column"),
    b"DILexicalBlockFile": (23, 0, b"!scope !file #discriminator"),
    b"DINamespace": (24, 0, b"!scope 'name #exportSymbols>_first:1"),
    b"DITemplateTypeParameter": (25, 0, b"'name !type #defaulted"),
    b"DITemplateValueParameter": (26, 0, b"#tag=0x30 'name !type #defaulted !value"),
    b"DIGlobalVariable": (
        27,
        4,
        (
            b"!scope 'name 'linkageName !file #line !type #isLocal #isDefinition=1 !declaration !templateParams "
            b"#align !annotations"
        ),
    ),
    b"DILocalVariable": (28, 2, b"!scope 'name !file #line !type #arg #flags #align !annotations"),
    b"DIExpression": (EXPRESSION, 6, b""),
    b"DIObjCProperty": (30, 0, b"'name !file #line 'getter 'setter #attributes !type"),
    b"DIImportedEntity": (31, 0, b"#tag !scope !entity #line 'name !file !elements"),
    b"DIModule": (32, 0, b"!file !scope 'name 'configMacros 'includePath 'apinotes #line #isDecl"),
    b"DIMacro": (33, 0, b"#type #line 'name 'value"),
    b"DIMacroFile": (34, 0, b"#type=3 #line !file !nodes"),
    b"DIGlobalVariableExpression": (37, 0, b"!var !expr"),
    b"DILabel": (40, 0, b"!scope 'name !file #line #column #coroSuspendIdx=-1 #isArtificial>_first:1"),
    b"DIStringType": (
        41,
        0,
        b"#tag=0x12 'name !stringLength !stringLengthExpression !stringLocationExpression $size #align #encoding",
    ),
    b"DICommonBlock": (44, 0, b"!scope !declaration 'name !file #line"),
    b"DIGenericSubrange": (GENERIC_SUBRANGE, 0, _BOUNDS),
    b"DIAssignID": (47, 0, b""),
    b"DISubrangeType": (
        48,
        0,
        b"'name !file #line !scope $size #align #flags !baseType ~lowerBound ~upperBound ~stride ~bias",
    ),
    b"DIFixedPointType": (
        49,
        0,
        b"#tag=0x24 'name $size #align #encoding #flags #kind #factor *numerator *denominator",
    ),
}


@final
@mypyc_attr(acyclic=True)
class Layout:
    """One kind of node, with its fields' names as one module knows them. The record has the first `count`."""

    def __init__(self, code: i64, fields: bytes, names: Names) -> None:
        self.code: Final = code
        self.count: i64 = 0
        self.names = NO_IDS
        self.kinds = NO_IDS
        self.defaults = NO_IDS
        self.holders = NO_IDS  # the field that each is kept in
        self.shifts = NO_IDS
        for field in fields.split():
            spelling, _, holder = field[1:].partition(b">")
            spelling, _, default = spelling.partition(b"=")
            holder, _, shift = holder.partition(b":")
            self.names = append(self.names, names.of_spelling(spelling))
            self.kinds = append(self.kinds, _LETTERS.index(field[0]))
            self.defaults = append(self.defaults, int(default or b"0", 0))
            self.holders = append(self.holders, self.find(names.of_spelling(holder or spelling), 0))
            self.shifts = append(self.shifts, int(shift or b"0"))
            self.count += int(not holder)

    def find(self, name: i64, guess: i64) -> i64:
        """Return the index of a field, or NONE. Fields are mostly written in order."""
        names = self.names
        for index in range(guess, len(names)):
            if names[index] == name:
                return index
        for index in range(guess):
            if names[index] == name:
                return index
        return NONE

    def size_flag(self) -> i64:
        """Return the bit of the first field which says that sizes are nodes."""
        return 4 if self.code == COMPOSITE_TYPE else 2


def layout_of(name: i64, names: Names) -> Layout | None:
    """Return the layout of the nodes that start with a name, if there are such."""
    row = _LAYOUTS.get(names.spelling(name))
    return None if row is None else Layout(row[0], b"#_first=%d %s" % (row[1], row[2]), names)


def kinds() -> list[bytes]:
    """Return the names of all kinds of debug node."""
    return list(_LAYOUTS)
