"""The parts of the parser that every function of a module shares."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes
from bitmill.container.text import lexer as token
from bitmill.container.text.attributes import Attributes
from bitmill.container.text.constants import Constants
from bitmill.container.text.lexer import Lexer
from bitmill.container.text.listing import Listing, Part, Strings
from bitmill.container.text.metadata import Metadata
from bitmill.container.text.names import FIRST_WORD, vocabulary
from bitmill.container.text.nodes import Nodes
from bitmill.container.text.types import Types
from bitmill.container.text.values import Values
from bitmill.support.tables import NONE, Stack

_CONVENTIONS: Final = vocabulary(
    b"ccc fastcc=8 coldcc ghccc webkit_jscc=12 anyregcc preserve_mostcc preserve_allcc swiftcc cxx_fast_tlscc "
    b"tailcc cfguard_checkcc swifttailcc preserve_nonecc x86_stdcallcc=64 x86_fastcallcc arm_apcscc arm_aapcscc "
    b"arm_aapcs_vfpcc msp430_intrcc x86_thiscallcc ptx_kernel ptx_device spir_func=75 spir_kernel intel_ocl_bicc "
    b"x86_64_sysvcc win64cc x86_vectorcallcc hhvmcc hhvm_ccc x86_intrcc avr_intrcc avr_signalcc amdgpu_vs=87 "
    b"amdgpu_gs amdgpu_ps amdgpu_cs amdgpu_kernel x86_regcallcc amdgpu_hs amdgpu_ls=95 amdgpu_es "
    b"aarch64_vector_pcs aarch64_sve_vector_pcs amdgpu_gfx=100 aarch64_sme_preservemost_from_x0=102 "
    b"aarch64_sme_preservemost_from_x2 m68k_rtdcc=106 graalcc riscv_vector_cc=110 aarch64_sme_preservemost_from_x1"
)
_ONLY_RECORD: Final = 1  # the code of the records in a block of bundle tags or of scopes


@final
@mypyc_attr(acyclic=True)
class StringList:
    """Strings that records name by number, such as sections."""

    def __init__(self, strings: Strings, code: i64) -> None:
        self._strings: Final = strings
        self._code: Final = code
        self.listing: Final = Listing()
        self._numbers: Final[dict[bytes, int]] = {}

    def number(self, text: bytes) -> i64:
        """Return a string's number, from 0."""
        if text not in self._numbers:
            self._numbers[text] = len(self._numbers)
            self.listing.add_single(self._code, 0, self._strings.word(text))
        return self._numbers[text]


@final
@mypyc_attr(acyclic=True)
class Context:
    """They share one scratch stack, on which what is being parsed piles up."""

    def __init__(self, text: bytes, start: i64) -> None:
        lexer, scratch, strings = Lexer(text, start), Stack(), Strings()
        types = Types(lexer, scratch, strings)
        values = Values(lexer, scratch, types)
        constants = Constants(lexer, scratch, strings, types, values)
        nodes = Nodes(lexer, scratch, strings, values)
        self.lexer: Final = lexer
        self.scratch: Final = scratch
        self.strings: Final = strings
        self.types: Final = types
        self.values: Final = values
        self.constants: Final = constants
        self.nodes: Final = nodes
        self.attributes: Final = Attributes(lexer, scratch, strings, types)
        self.metadata: Final = Metadata(lexer, scratch, types, values, constants, nodes)
        self.bundle_tags: Final = StringList(strings, _ONLY_RECORD)
        self.scopes: Final = StringList(strings, _ONLY_RECORD)
        types.start()

    def parse_convention(self) -> i64:
        """Parse a calling convention, if there is one. Those without a name are `cc 10` or `cc10`."""
        lexer = self.lexer
        if _CONVENTIONS[lexer.token] != NONE:
            return lexer.choose(_CONVENTIONS, "")
        if (
            lexer.token < FIRST_WORD
            or lexer.text[lexer.start] != ord("c")
            or lexer.text[lexer.start + 1] != ord("c")
        ):
            return 0
        lexer.end = lexer.start + 2
        lexer.advance()
        return lexer.take_count(codes.CALL_CONVENTION_MASK)

    def finish_lists(self) -> list[Part]:
        """Return the blocks of the bundle tags and of the scopes."""
        tags = self.bundle_tags.listing.as_part(codes.BUNDLE_TAGS_BLOCK)
        return [tags, self.scopes.listing.as_part(codes.SYNC_SCOPES_BLOCK)]

    def skip_use_list(self) -> None:
        """Pass over a `uselistorder` directive, which ends in its indices and does not bear on code."""
        lexer = self.lexer
        while not (lexer.token == ord("{") and lexer.previous == ord(",")):
            if lexer.token == token.END:
                raise lexer.expected("the order of the uses")
            lexer.advance()
        lexer.advance()
        while lexer.has_item(ord("{"), ord("}")):
            lexer.take(token.INTEGER, "an index")
