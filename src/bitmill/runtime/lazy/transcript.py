"""Keep the code of a lazy run, so that one which lasts until all is compiled fills the cache like any other."""

from collections.abc import Callable
from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.codegen.emit.compiled import CompiledFunction
from bitmill.elf.image import Image
from bitmill.ir.module import Module
from bitmill.pipeline.messages import decode_functions, encode_function
from bitmill.pipeline.sinks import ImageSink


@final
class Transcript:
    """It holds copies, since assembling a function changes it."""

    def __init__(self, keep: Callable[[Image], object]) -> None:
        self._keep: Final = keep
        self._functions: Final = BytesWriter()

    def add(self, function: CompiledFunction) -> None:
        """Take a function as the compiler gave it."""
        encode_function(self._functions, function)

    def finish(self, module: Module, output: i64, libraries: list[str]) -> None:
        """Hand over the image, once every function has been added."""
        sink = ImageSink(output)
        sink.start(module)
        for function in decode_functions(self._functions.getvalue()):
            sink.add(function)
        image = sink.finish()
        image.libraries += libraries
        self._keep(image)
