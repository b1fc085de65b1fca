"""Compile several inputs into one image. Each module becomes an object, and the objects are merged.

An archive's member comes when it defines a name that is needed, wherever the archive stands among the inputs. Only the
objects say exactly what is needed, so the members that the modules' headers suggest are compiled ahead, all at once.
"""

from __future__ import annotations

from bitmill.codegen.binding import EXECUTABLE, OBJECT, is_emitted
from bitmill.elf.image import Image
from bitmill.elf.linkage import symbol_name
from bitmill.elf.objects import DAMAGE, ObjectFile, defined_names
from bitmill.elf.relocatable import write_object
from bitmill.errors import Error, InvalidInputError, LinkError, printable, unsupported
from bitmill.ir import module as ir
from bitmill.link.merge import Merger
from bitmill.pipeline.parts import Inputs, Part
from bitmill.pipeline.team import compile_object, share_out
from bitmill.reader.blocking import next_event
from bitmill.reader.parser import NAMED, ModuleParser
from bitmill.stream.opening import open_source
from bitmill.targets.choice import machine_numbered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from bitmill.pipeline.options import Options

_LOCAL = (ir.INTERNAL, ir.PRIVATE, ir.APPENDING)


class Names:
    """What a part's header says that it defines and may need. Assembly text may do more of either."""

    def __init__(self, part: Part) -> None:
        self.defined: list[bytes] = []
        self.sole: list[bytes] = []  # those that nothing else may define
        self.needed: list[bytes] = []
        self.is_exact = not part.is_native
        try:
            if part.is_native:
                self.defined = defined_names(part.data)
            else:
                self._read(part.data)
        except Error as error:
            raise part.blamed(error) from None
        except DAMAGE:
            raise part.blamed(InvalidInputError("the object is damaged")) from None

    def _read(self, data: bytes) -> None:
        parser, source = ModuleParser(tolerant=True), open_source(data)
        while next_event(parser, source) != NAMED:
            pass
        self.is_exact = not parser.module.assembly.strip()
        for value in parser.module.globals:
            if value.linkage not in _LOCAL and value.linkage != ir.EXTERNAL_WEAK:
                (self.defined if is_emitted(value) else self.needed).append(symbol_name(value))
            if value.linkage == ir.EXTERNAL and value.defined and value.comdat is None:
                self.sole.append(symbol_name(value))


class Selection:
    """Which parts are linked. If there are only archives, a program starts from `main`, and anything else is all of them."""

    def __init__(self, inputs: Inputs, is_program: bool) -> None:
        self.parts = inputs.require_module().parts
        self.roots = [b"main"] if is_program else []
        is_whole = not is_program and all(part.is_optional for part in self.parts)
        self.required = [part for part in self.parts if is_whole or not part.is_optional]
        self.optional = [] if is_whole else [part for part in self.parts if part.is_optional]
        self.providers: dict[bytes, Part] = {}
        self._names: dict[Part, Names] = {}
        for part in self.optional:
            self.offer(part, self.names(part).defined)

    def names(self, part: Part) -> Names:
        """Return a part's names."""
        if part not in self._names:
            self._names[part] = Names(part)
        return self._names[part]

    def offer(self, part: Part, names: Iterable[bytes]) -> None:
        """Take note of what a member defines."""
        for name in names:
            self.providers.setdefault(name, part)

    def likely(self) -> list[Part]:
        """Return the required parts, and the members that their headers lead to."""
        chosen = dict.fromkeys(self.required)
        if not self.optional:
            return list(chosen)
        defined = {name for part in chosen for name in self.names(part).defined}
        pending = [*self.roots, *[name for part in chosen for name in self.names(part).needed]]
        for name in pending:
            if name not in defined and (part := self.providers.get(name)) is not None:
                chosen[part] = None
                defined.update(self.names(part).defined)
                pending += self.names(part).needed
        return list(chosen)

    def check_definitions(self) -> None:
        """Refuse a name that two required parts define."""
        definers: dict[bytes, Part] = {}
        for part in self.required:
            for name in self.names(part).sole:
                if definers.setdefault(name, part) is not part:
                    raise LinkError(
                        f"{printable(name)} is defined twice: in {definers[name].name} and in {part.name}"
                    )


class Joining:
    """The making of one image. Afterwards `linked` holds the parts that are in it."""

    def __init__(self, inputs: Inputs, options: Options, jobs: int) -> None:
        self.linked: list[Part] = []
        self._libraries, self._options = inputs.libraries, options
        self._jobs = 1 if options.trace else jobs
        self._selection = Selection(inputs, options.output == EXECUTABLE)
        self._objects: dict[Part, Any] = {}  # each with its warnings, or an error
        self._merger: Merger | None = None

    def image(self) -> Image:
        """Compile and merge."""
        selection = self._selection
        unsure = [part for part in selection.optional if not selection.names(part).is_exact]
        self._compile([*selection.likely(), *unsure])
        for part in unsure:
            if not isinstance(self._objects[part], Error):
                selection.offer(part, defined_names(self._objects[part][0]))
        for part in selection.required:
            self._add(part)
        merger = self._merger or self._start(next(part for part in selection.parts if not part.is_native))
        for name in selection.roots:
            merger.image.named(name)
        self._add_members(merger)
        merger.image.libraries += self._libraries
        return merger.finish()

    def _add_members(self, merger: Merger) -> None:
        providers, seen = self._selection.providers, set(self.linked)
        while wanted := [
            name for name in providers if merger.is_wanted(name) and providers[name] not in seen
        ]:
            self._compile([providers[name] for name in wanted])
            for name in wanted:
                if merger.is_wanted(name) and providers[name] not in seen:
                    seen.add(providers[name])
                    self._add(providers[name])

    def _compile(self, parts: list[Part]) -> None:
        self._objects |= {part: (part.data, []) for part in parts if part.is_native}
        fresh = [part for part in dict.fromkeys(parts) if part not in self._objects]

        def work(index: int, jobs: int) -> tuple[bytes, list[str]]:
            return compile_object(fresh[index].data, self._options, jobs)

        self._objects |= zip(
            fresh, share_out([len(part.data) for part in fresh], work, self._jobs), strict=True
        )

    def _start(self, part: Part) -> Merger:
        self._compile([part])
        number = self._file(part).machine
        if (machine := machine_numbered(number)) is None:
            raise part.blamed(unsupported(f"an object for ELF's machine {number}"))
        self._merger = Merger(Image(machine, b""), self._options.output == OBJECT)
        return self._merger

    def _file(self, part: Part) -> ObjectFile:
        outcome = self._objects[part]
        if isinstance(outcome, Error):
            raise part.blamed(outcome)
        return ObjectFile(outcome[0])

    def _add(self, part: Part) -> None:
        merger = self._merger or self._start(part)
        try:
            merger.add(part.name, self._file(part))
        except DAMAGE:
            if not part.is_native:
                raise
            raise part.blamed(InvalidInputError("the object is damaged")) from None
        merger.image.warnings += [f"{part.name}: {warning}" for warning in self._objects[part][1]]
        self.linked.append(part)


def object_of(inputs: Inputs, options: Options, jobs: int) -> tuple[bytes, list[str]]:
    """Return one object for some inputs, and its warnings."""
    part, *others = inputs.require_module().parts
    if others:
        image = Joining(inputs, options, jobs).image()
        return b"".join(write_object(image)), image.warnings
    try:
        code, warnings = compile_object(part.data, options, jobs)
    except Error as error:
        raise part.blamed(error) from None
    return code, [f"{part.name}: {warning}" for warning in warnings]


def linked_parts(inputs: Inputs) -> list[Part]:
    """Return the parts that linking may use, judged without compiling them."""
    selection = Selection(inputs, is_program=False)
    selection.check_definitions()
    for part in selection.required:
        part.is_optional = False
    selection.roots.append(b"main")
    is_exact = all(selection.names(part).is_exact for part in selection.parts)
    chosen = set(selection.likely() if is_exact else selection.parts)
    return [part for part in selection.parts if part in chosen]
