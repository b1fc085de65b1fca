"""Turn one body's bytes into code: the step that workers repeat."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.emit.compiled import CompiledFunction
from bitmill.container.records import Body
from bitmill.errors import Error, in_function
from bitmill.ir.function import Function
from bitmill.pipeline.options import Options
from bitmill.pipeline.passes import FunctionCompiler
from bitmill.reader.parser import ModuleParser

_MOST_DECODED_VALUES: Final = 1 << 19  # bounds the memory that is spent ahead


@final
class BodyCompiler:
    """Decodes bodies from the parser's HEADER on, and compiles them once it has been started."""

    def __init__(self, parser: ModuleParser, options: Options) -> None:
        self._parser = parser
        self._options = options
        self._passes: FunctionCompiler | None = None
        self._function: Final = Function()
        self._decoded: dict[int, Function] = {}
        self._room: i64 = _MOST_DECODED_VALUES

    def start(self) -> None:
        """Take note that the names have arrived."""
        self._passes = FunctionCompiler(self._parser.module, self._options)

    def decode_ahead(self, body: Body) -> bool:
        """Do the part that needs no names. Return whether it is worth doing for another body."""
        if self._room > 0:
            try:
                function = self._decoded[body.symbol] = self._parser.decode(body, Function())
                self._room -= function.count
            except Error:
                self._room = 0  # it is raised again in its turn, when the function has a name
        return self._room > 0

    def compile(self, body: Body) -> CompiledFunction:
        """Return the code of one body."""
        assert self._passes is not None
        self._passes.tracer.before_reading()
        function = self._decoded.pop(body.symbol, None) if self._decoded else None
        return self._passes.compile(self._decode(body) if function is None else function)

    def _decode(self, body: Body) -> Function:
        try:
            return self._parser.decode(body, self._function)
        except Error as error:
            raise in_function(self._parser.module.globals[body.symbol].name, error) from None

    def report(self) -> None:
        """Print the timings that the options asked for."""
        if self._passes is not None:
            self._passes.report()
