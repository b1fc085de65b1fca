"""Parse the definitions and declarations of globals."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes
from bitmill.container.attribute_codes import RESULT_POSITION
from bitmill.container.text import lexer as token
from bitmill.container.text import operators
from bitmill.container.text.attributes import ALIGN, take_alignment
from bitmill.container.text.body import BodyParser
from bitmill.container.text.context import Context
from bitmill.container.text.names import keyword, vocabulary
from bitmill.container.text.operands import Operands
from bitmill.container.text.symbols import Symbol, Symbols
from bitmill.container.text.types import ELLIPSIS
from bitmill.support.tables import NONE, Stack

COMDAT: Final = keyword(b"comdat")
_LINKAGES: Final = vocabulary(
    b"external appending=2 internal extern_weak=7 common private available_externally=12 weak=16 weak_odr "
    b"linkonce linkonce_odr"
)
_DECLARING: Final = vocabulary(b"external extern_weak")
_LOCALITIES: Final = vocabulary(b"dso_preemptable dso_local")
_VISIBILITIES: Final = vocabulary(b"default hidden protected")
_STORAGE_CLASSES: Final = vocabulary(b"dllimport=1 dllexport")
_THREAD_MODELS: Final = vocabulary(b"localdynamic=2 initialexec localexec")
_UNNAMED: Final = vocabulary(b"unnamed_addr=1 local_unnamed_addr")
_MUTABILITIES: Final = vocabulary(b"global constant")
_INDIRECT: Final = vocabulary(b"alias=%d ifunc=%d" % (codes.MODULE_ALIAS, codes.MODULE_IFUNC))
_SANITIZERS: Final = vocabulary(
    b"no_sanitize_address=1 no_sanitize_hwaddress=2 sanitize_memtag=4 sanitize_address_dyninit=8"
)
_CODE_MODELS: Final = (b"tiny", b"small", b"kernel", b"medium", b"large")
_GENERAL_DYNAMIC: Final = 1
_THREAD_LOCAL: Final = keyword(b"thread_local")
_INITIALISED_ELSEWHERE: Final = keyword(b"externally_initialized")
_SECTION: Final = keyword(b"section")
_PARTITION: Final = keyword(b"partition")
_CODE_MODEL: Final = keyword(b"code_model")
_COLLECTOR: Final = keyword(b"gc")
_PREFIX: Final = keyword(b"prefix")
_PROLOGUE: Final = keyword(b"prologue")
_PERSONALITY: Final = keyword(b"personality")


@final
@mypyc_attr(acyclic=True)
class Definitions:
    """Fills the table of symbols."""

    def __init__(self, context: Context, symbols: Symbols) -> None:
        operands = Operands(context)
        self._context: Final = context
        self._lexer: Final = context.lexer
        self._symbols: Final = symbols
        self._operands: Final = operands
        self._bodies: Final = BodyParser(operands, symbols)
        self._attached: Final = Stack()

    def parse_named(self) -> None:
        """Parse `@name = ...`: a variable, an alias or an ifunc."""
        lexer = self._lexer
        symbol = Symbol(lexer.start)
        name = lexer.take(token.GLOBAL, "")
        lexer.expect(ord("="))
        is_declaration = _DECLARING[lexer.token] != NONE
        self._parse_linkage(symbol)
        if lexer.accept(_THREAD_LOCAL):
            symbol.thread_local = _GENERAL_DYNAMIC
            if lexer.accept(ord("(")):
                symbol.thread_local = lexer.choose(_THREAD_MODELS, "localdynamic, initialexec or localexec")
                lexer.expect(ord(")"))
        symbol.unnamed_address = lexer.choose_or(_UNNAMED, 0)
        symbol.code = lexer.choose_or(_INDIRECT, codes.MODULE_VARIABLE)
        if symbol.code == codes.MODULE_VARIABLE:
            self._parse_variable(symbol, is_declaration)
        else:
            self._parse_indirect(symbol)
        while lexer.accept(ord(",")):
            if not self._parse_property(symbol, name) and not self._parse_variable_property(symbol):
                raise lexer.expected("a property of the global, such as align")
        if symbol.code == codes.MODULE_VARIABLE:
            symbol.attributes = self._context.attributes.end_list()
        self._symbols.define(symbol, name)
        self._context.metadata.attach(symbol.value, self._attached, symbol.offset)

    def parse_function(self, has_body: bool) -> None:
        """Parse what starts with `define` or `declare`."""
        lexer, context = self._lexer, self._context
        symbol = Symbol(lexer.start)
        lexer.advance()
        while not has_body and lexer.token == token.METADATA:
            context.metadata.parse_attachment(self._attached)
        self._parse_linkage(symbol)
        symbol.convention = context.parse_convention()
        context.attributes.parse(RESULT_POSITION)
        result = context.types.parse()
        name = lexer.take(token.GLOBAL, "the function's name, such as @main")
        symbol.type = self._parse_parameters(result)
        symbol.unnamed_address = lexer.choose_or(_UNNAMED, 0)
        symbol.space = context.types.parse_space()
        symbol.attributes = context.attributes.end_list()
        symbol.alignment = context.attributes.alignment
        while (has_body or lexer.token != token.METADATA) and self._parse_function_property(symbol, name):
            pass
        self._symbols.define(symbol, name)
        if has_body:
            symbol.body = self._bodies.parse(self._attached)
        context.metadata.attach(symbol.value, self._attached, symbol.offset)

    def _parse_linkage(self, symbol: Symbol) -> None:
        lexer = self._lexer
        symbol.linkage = lexer.choose_or(_LINKAGES, 0)
        symbol.is_local = lexer.choose_or(_LOCALITIES, 0) != 0
        symbol.visibility = lexer.choose_or(_VISIBILITIES, 0)
        symbol.storage_class = lexer.choose_or(_STORAGE_CLASSES, 0)

    def _parse_variable(self, symbol: Symbol, is_declaration: bool) -> None:
        lexer, context = self._lexer, self._context
        symbol.space = context.types.parse_space()
        symbol.is_initialised_elsewhere = lexer.accept(_INITIALISED_ELSEWHERE)
        symbol.is_constant = lexer.choose(_MUTABILITIES, "'global' or 'constant'") != 0
        symbol.type = context.types.parse()
        if not is_declaration:
            symbol.operand = context.constants.parse(symbol.type)

    def _parse_indirect(self, symbol: Symbol) -> None:
        """A target that is an expression states no type."""
        lexer, context = self._lexer, self._context
        symbol.type = context.types.parse()
        lexer.expect(ord(","))
        is_expression = lexer.token == operators.GEP or operators.CASTS[lexer.token] != NONE
        constants = context.constants
        symbol.operand = (
            constants.parse_expression(NONE, lexer.start) if is_expression else constants.parse_typed()
        )
        type = context.values.type(symbol.operand)
        if context.types.code(type) != codes.TYPE_POINTER:
            raise context.types.mismatch(symbol.offset, "the target", type, context.types.ptr)
        symbol.space = context.types.size(type)

    def _parse_parameters(self, result: i64) -> i64:
        lexer, types, operands = self._lexer, self._context.types, self._operands
        operands.reset()
        start = types.begin(codes.TYPE_FUNCTION, 0)
        types.push_member(result)
        opening = lexer.start
        lexer.expect(ord("("))
        while lexer.has_item(ord("("), ord(")")):
            if lexer.accept(ELLIPSIS):
                types.make_variadic(start)
                lexer.expect(ord(")"))
                break
            type = types.parse()
            types.push_member(type)
            self._context.attributes.parse(operands.value_count + 1)
            offset = lexer.start
            operands.define_value(
                lexer.take(token.LOCAL, "") if lexer.token == token.LOCAL else NONE, type, offset
            )
        return types.intern_at(start, opening)

    def _parse_property(self, symbol: Symbol, name: i64) -> bool:
        lexer = self._lexer
        if lexer.accept(ALIGN):
            symbol.alignment = take_alignment(lexer)
        elif lexer.accept(_SECTION):
            section = lexer.take_string()
            symbol.section = self._symbols.sections.number(section) + 1 if section else i64(0)
        elif lexer.accept(_PARTITION):
            symbol.partition = lexer.take_string()
        elif lexer.accept(COMDAT):
            symbol.comdat = name
            if lexer.accept(ord("(")):
                symbol.comdat = lexer.take(token.COMDAT, "a comdat, such as $name")
                lexer.expect(ord(")"))
        elif lexer.token == token.METADATA:
            self._context.metadata.parse_attachment(self._attached)
        else:
            return False
        return True

    def _parse_variable_property(self, symbol: Symbol) -> bool:
        lexer = self._lexer
        if lexer.accept(_CODE_MODEL):
            offset, model = lexer.start, lexer.take_string()
            if model not in _CODE_MODELS:
                raise lexer.error_at(offset, "the code model is unknown")
            symbol.code_model = _CODE_MODELS.index(model) + 1
            return True
        sanitizers = lexer.flags(_SANITIZERS)
        symbol.sanitizers |= sanitizers
        return sanitizers != 0

    def _parse_function_property(self, symbol: Symbol, name: i64) -> bool:
        lexer, constants = self._lexer, self._context.constants
        if lexer.accept(_PERSONALITY):
            symbol.operand = constants.parse_typed()
        elif lexer.accept(_PREFIX):
            symbol.prefix = constants.parse_typed()
        elif lexer.accept(_PROLOGUE):
            symbol.prologue = constants.parse_typed()
        elif lexer.accept(_COLLECTOR):
            symbol.collector = self._symbols.collectors.number(lexer.take_string()) + 1
        else:
            return self._parse_property(symbol, name)
        return True
