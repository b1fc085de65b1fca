"""Serve a running program: compile each function that it asks for, and take in the rest of the input.

The server ends when every function has an answer, or when no process has the mailbox mapped any more.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.emit import compiled
from bitmill.codegen.emit.compiled import CompiledFunction
from bitmill.container.records import NO_BODY
from bitmill.errors import Error, in_function
from bitmill.pipeline.bodies import BodyCompiler
from bitmill.pipeline.store import BodyStore
from bitmill.runtime.lazy.ahead import Ahead
from bitmill.runtime.lazy.early import block_owners
from bitmill.runtime.lazy.feed import Feed
from bitmill.runtime.lazy.mailbox import Mailbox
from bitmill.runtime.lazy.placing import Placer
from bitmill.runtime.lazy.transcript import Transcript
from bitmill.stream.pipe import is_readable
from bitmill.support.tables import NONE

# A futex cannot be waited for together with descriptors, so each sleep is short while the other may have news.
_BUSY_MILLISECONDS: Final = 2
_IDLE_MILLISECONDS: Final = 500


@final
class Server:
    """A function is *settled* once it has an answer: a body, or the line that its callers are to print."""

    def __init__(
        self,
        store: BodyStore,
        feed: Feed,
        compiler: BodyCompiler,
        mailbox: Mailbox,
        placer: Placer,
        late: set[int],
        jobs: int,
    ) -> None:
        self._store: Final = store
        self._feed: Final = feed
        self._compiler: Final = compiler
        self._mailbox: Final = mailbox
        self._placer: Final = placer
        self._ahead: Final = Ahead(store, compiler, jobs)
        self._unsettled: Final = late
        self._failures: Final[dict[int, Error]] = {}
        self._transcript: Transcript | None = None
        self._awaited: list[int] = []  # the functions for which some thread sleeps

    def run(self, transcript: Transcript | None) -> bool:
        """Serve until every function is settled. Return whether the whole input has been read and compiled."""
        self._transcript = transcript
        mailbox, seen = self._mailbox, 0
        while self._unsettled:
            rings = mailbox.rings()
            if rings != seen:
                seen = rings
                self._awaited += mailbox.take_requests()
            if self._awaited:
                self._answer()
            if not self._take_input() and not self._work_ahead() and self._unsettled:
                self._sleep(rings)
        self._awaited += mailbox.take_requests()
        self._answer()
        self._ahead.close()
        return not self._failures and self._store.damage is None and not self._feed.is_open()

    def _answer(self) -> None:
        awaited, self._awaited = self._awaited, []
        for function in awaited:
            if self._settle(function):
                self._mailbox.wake(function)
            else:
                self._awaited.append(function)

    def _sleep(self, rings: int) -> None:
        if self._awaited:
            is_readable(self._feed.descriptor, _BUSY_MILLISECONDS)
        else:
            is_busy = self._feed.is_open() or self._ahead.is_busy()
            self._mailbox.sleep(rings, _BUSY_MILLISECONDS if is_busy else _IDLE_MILLISECONDS)

    def _take_input(self) -> bool:
        if not self._feed.is_ready():
            return False
        self._feed.read()
        store = self._store
        if store.damage is not None:
            for function in [function for function in self._unsettled if function >= store.arrived]:
                self._refuse(function, store.damage)
        return True

    def _work_ahead(self) -> bool:
        """Take one short step, if there is any to take."""
        ahead = self._ahead
        is_connected = self._mailbox.is_connected()
        if not ahead.ready or not is_connected:
            ahead.tend()
        if not is_connected:
            return False
        if ahead.ready:
            code = ahead.ready[next(iter(ahead.ready))]
            if code.find(compiled.ASSEMBLY) is not None or block_owners(code):
                ahead.left.append(ahead.ready.pop(code.symbol).symbol)  # it takes a while to place
            else:
                self._settle(code.symbol)
        elif self._awaited and (function := ahead.next_in_order()) != NONE:
            self._compile_ahead(function)  # a thread that waits for input leaves its core idle
        elif self._feed.is_open() or ahead.is_busy():
            return False
        elif ahead.left:
            self._settle(ahead.left.pop())
        else:
            return False
        return True

    def _compile_ahead(self, function: i64) -> None:
        self._ahead.take(function)
        try:
            self._ahead.ready[function] = self._compiler.compile(self._store.body(function))
        except Error as error:
            self._refuse(function, error)

    def _settle(self, function: i64) -> bool:
        """Return False if that needs more input. The functions whose blocks it names are placed with it."""
        if function not in self._unsettled:
            return True
        group: dict[int, CompiledFunction] = {}
        pending = [int(function)]
        try:
            while pending:
                member = pending.pop()
                if member in self._failures:
                    raise self._failures[member]
                if member in self._unsettled and member not in group:
                    if self._store.body(member) is NO_BODY:
                        return False
                    group[member] = self._code(member)
                    pending += block_owners(group[member])
            self._place(list(group.values()))
        except Error as error:
            self._refuse(function, error)
        return True

    def _code(self, function: i64) -> CompiledFunction:
        ahead, body = self._ahead, self._store.body(function)
        if function not in ahead.ready:
            ahead.take(function)
            ahead.tend(body.size)
        return ahead.ready.pop(function) if function in ahead.ready else self._compiler.compile(body)

    def _place(self, functions: list[CompiledFunction]) -> None:
        if self._transcript is not None:
            for function in functions:
                self._transcript.add(function)
        try:
            self._placer.place(functions)
        except Error as error:
            raise in_function(self._store.module.globals[functions[0].symbol].name, error) from None
        for function in functions:
            self._forget(function.symbol)

    def _refuse(self, function: i64, error: Error) -> None:
        self._mailbox.refuse(function, str(error))
        self._failures[function] = error
        self._forget(function)

    def _forget(self, function: i64) -> None:
        self._unsettled.discard(function)
        self._ahead.ready.pop(function, None)
        self._store.drop(function)
