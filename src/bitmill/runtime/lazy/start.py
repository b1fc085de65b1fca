"""Link a module that lacks most of its functions, and leave a server behind to supply them.

Whatever stands in the way before the program starts, from an error to a module that cannot wait, is left to the usual
compilation, which reads the source again from its start. So such a module gives the same program or the same error.
"""

import fcntl
import os
from _thread import start_new_thread
from collections.abc import Callable
from typing import Final, final

from bitmill.codegen.binding import EXECUTABLE
from bitmill.codegen.emit.compiled import CompiledFunction
from bitmill.container.records import NO_BODY
from bitmill.elf.builder import ImageBuilder
from bitmill.elf.image import Image
from bitmill.errors import Error, printable
from bitmill.link.linker import Linker
from bitmill.link.room import Room
from bitmill.pipeline.bodies import BodyCompiler
from bitmill.pipeline.options import Options
from bitmill.pipeline.store import BodyStore
from bitmill.runtime.code_files import is_process_watched, memory_file
from bitmill.runtime.lazy import early
from bitmill.runtime.lazy.code_file import CodeFile
from bitmill.runtime.lazy.feed import Feed
from bitmill.runtime.lazy.mailbox import Mailbox
from bitmill.runtime.lazy.placing import Placer
from bitmill.runtime.lazy.processes import adopts_orphans, start_apart
from bitmill.runtime.lazy.server import Server
from bitmill.runtime.lazy.transcript import Transcript
from bitmill.runtime.linked import Linked, written
from bitmill.stream.source import Input
from bitmill.support.memory_files import create_memory_file
from bitmill.support.tables import NONE
from bitmill.targets.choice import choose_descriptor, host_descriptor

_FAR: Final = 1 << 30  # for a position that no other descriptor is likely to have


def may_be_lazy(sources: list[Input], options: Options) -> bool:
    """Whether to try. Tools read a file's names once, and a program that adopts orphans would wait for the server."""
    is_observed = options.debug or len(options.trace) > 0 or is_process_watched()
    return len(sources) == 1 and not is_observed and not (options.output == EXECUTABLE and adopts_orphans())


@final
class LazyStart:
    """One attempt. A program starts as soon as it can, and a library when all of its input is in the store."""

    def __init__(
        self, source: Input, store: BodyStore, options: Options, sha256: str | None, jobs: int
    ) -> None:
        if jobs < 0:
            raise ValueError("jobs must not be negative")
        self._store: Final = store
        self._options: Final = options
        self._jobs: Final = jobs
        self._is_program: Final = options.output == EXECUTABLE
        self._feed: Final = Feed(source, store, sha256 is not None, self._is_program)
        self._compiler: Final = BodyCompiler(store.parser, options)
        self._early: Final[dict[int, CompiledFunction]] = {}
        self._transcript: Transcript | None = None
        self._own_mailbox = NONE  # the server's descriptor
        self._mailbox = NONE  # the program's, whose lock lasts for as long as any process has it mapped

    def source(self) -> Input:
        """Return the source again, after an attempt that gave nothing."""
        return self._feed.rewound()

    def start(
        self, link: Callable[[Room], Linker], keep: Callable[[Image], object] | None = None
    ) -> Linked | None:
        """Return code whose server is running, or None. `link` links the room's image, or raises.

        If the server comes to compile every function, it gives `keep` the image that the usual compilation makes.
        """
        self._transcript = None if keep is None else Transcript(keep)
        code = NONE
        try:
            builder = self._build()
            if builder is None:
                return None
            room = self._make_room(builder)
            linker = link(room)
            linked = written(linker)
            code = memory_file(linked.pieces)
            if not self._start_server(room, linker, code):
                return None
            linked.file, linked.mailbox, code, self._mailbox = code, self._mailbox, NONE, NONE
        except (Error, OSError):
            return None
        finally:
            for descriptor in (code, self._mailbox, self._own_mailbox):
                if descriptor != NONE:
                    os.close(descriptor)
        self._feed.hand_over()
        return linked

    def _build(self) -> ImageBuilder | None:
        """Lay out the variables, and the functions that cannot wait."""
        store, feed = self._store, self._feed
        if not feed.read_header():
            return None
        descriptor = choose_descriptor(store.module)
        if not early.can_start_early(store.module, descriptor.machine):
            return None
        store.parser.expect_any_order()
        self._compiler.start()
        builder = ImageBuilder(store.module, self._options.output, descriptor.machine, descriptor.assemble)
        if early.may_execute_itself(builder):
            return None
        builder.image.libraries += feed.libraries
        pending = early.early_functions(builder)
        while pending:
            function = pending.pop()
            if function not in self._early:
                if not feed.read_body(function) or store.body(function) is NO_BODY:
                    return None
                code = self._early[function] = self._compiler.compile(store.body(function))
                store.drop(function)
                if self._transcript is not None:
                    self._transcript.add(code)
                pending += early.block_owners(code)
        for function in sorted(self._early):
            builder.add(self._early[function])
        return builder

    def _make_room(self, builder: ImageBuilder) -> Room:
        self._own_mailbox = create_memory_file("bitmill mailbox")
        self._mailbox = os.open(f"/proc/self/fd/{self._own_mailbox}", os.O_RDWR)
        os.set_inheritable(self._mailbox, self._is_program)
        fcntl.flock(self._mailbox, fcntl.LOCK_SH)
        position = os.lseek(self._mailbox, int.from_bytes(os.urandom(3), "little") | _FAR, os.SEEK_SET)
        late = [each for each in early.defined_functions(builder.module) if each.index not in self._early]
        target = choose_descriptor(builder.module).make_link_target()
        room = Room(builder, target, self._options.output, late, self._mailbox, position, self._is_program)
        builder.finish()
        return room

    def _start_server(self, room: Room, linker: Linker, code: int) -> bool:
        """Return when the program can tell whether the server is alive."""
        waiting, ready = os.pipe()
        try:
            kept = [code, ready, self._own_mailbox, *self._feed.descriptors()]
            start_apart(lambda: self._serve(room, linker, code, ready), kept)
            os.close(ready)
            return len(os.read(waiting, 1)) > 0
        finally:
            os.close(waiting)

    def _serve(self, room: Room, linker: Linker, code: int, ready: int) -> None:
        host = host_descriptor().make_link_target().first_calls()
        mailbox = Mailbox(self._own_mailbox, room, host.futex)
        file = CodeFile(code, host.has_coherent_fetch)
        start_new_thread(_end_with_program, (self._own_mailbox,))
        os.write(ready, b".")
        os.close(ready)
        self._feed.keep_reading()
        try:
            placer, late = Placer(room, linker, file, mailbox), {int(each.index) for each in room.late}
            server = Server(self._store, self._feed, self._compiler, mailbox, placer, late, self._jobs)
            if server.run(self._transcript) and self._transcript is not None:
                self._transcript.finish(self._store.module, self._options.output, self._feed.libraries)
        except Exception as error:  # noqa: BLE001 - the program prints it
            mailbox.leave_last_words(f"compiling on demand has failed: {printable(repr(error).encode())}")


def _end_with_program(mailbox: int) -> None:
    """A lock goes with the last mapping of its file: through forks and closed descriptors, to an exit or an exec."""
    fcntl.flock(mailbox, fcntl.LOCK_EX)
    os._exit(0)
