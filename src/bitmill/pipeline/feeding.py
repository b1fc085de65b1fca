"""The loop round a compilation that its caller feeds. Like `driver.py`, it is not compiled."""

from bitmill.pipeline.compilation import Compilation
from bitmill.pipeline.driver import output_options, warn_caller, write_image
from bitmill.pipeline.sinks import ImageSink
from bitmill.pipeline.store import BodyStore
from bitmill.stream.buffer import check_input_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Self


class Compiler:
    """Compiles input that the caller delivers, in chunks of any size. The options are those of `compile`."""

    def __init__(
        self,
        *,
        jobs: int = 1,
        shared: bool = False,
        libraries: "Sequence[str]" = (),
        sha256: str | None = None,
        shrink_wrap: str = "separate",
        verify: bool = False,
        trace: str = "",
        debug: bool = True,
        cpu: str = "",
    ) -> None:
        self._is_open = False
        self._libraries = libraries
        options = output_options(shared, libraries, shrink_wrap, verify, trace, debug, cpu)
        self._store, self._sink = BodyStore(sha256, debug), ImageSink(options.output, debug=options.debug)
        self._compilation = Compilation(self._store, self._sink, options, jobs)
        self._is_open = True

    @property
    def functions_compiled(self) -> int:
        """How many functions are done."""
        return self._store.done

    def feed(self, chunk: bytes | bytearray | memoryview) -> None:
        """Take the next bytes, and compile the functions that they complete or hand them to workers."""
        self._require_open()
        size = memoryview(chunk).nbytes
        try:
            check_input_size(self._store.parser.buffer.size + size)
            self._store.feed(chunk if type(chunk) is bytes else memoryview(chunk).tobytes())
            while self._compilation.work():
                pass
        except BaseException:
            self.close()
            raise

    def finish(self) -> bytes:
        """End the input, and return the object or shared library."""
        self._require_open()
        compilation = self._compilation
        with self:
            self._store.end_input()
            while (worked := compilation.work()) or compilation.awaits_workers():
                if not worked:
                    compilation.wait(None)
            compilation.finish()
            image = self._sink.finish()
            for warning in image.warnings:
                warn_caller(warning)
            return b"".join(write_image(image, compilation.options, self._libraries))

    def close(self) -> None:
        """Abandon the compilation and end its workers. `finish` and any error do so too."""
        if self._is_open:
            self._is_open = False
            self._compilation.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _require_open(self) -> None:
        if not self._is_open:
            raise ValueError("this compiler has finished, failed or been closed")
