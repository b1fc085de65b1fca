"""Find the shared libraries of a link, and the one among them that defines each symbol."""

import os
import stat
from typing import Final, final

from bitmill.elf.machine import Machine
from bitmill.errors import LinkError, printable_path
from bitmill.link.exports import GCC_LIBRARY, Export, Library, read_library
from bitmill.link.scripts import MAX_SCRIPT_BYTES, Script, is_script
from bitmill.support.files import file_identity

C_LIBRARY: Final = "libc.so.6"
_RUNTIME_LIBRARIES: Final = ("libm.so.6", GCC_LIBRARY, "libstdc++.so.6", "libatomic.so.1", "libmvec.so.1")
_LOADER_CACHE: Final = "/etc/ld.so.cache"
_MOST_SCRIPTS: Final = 100  # in one link: they may name each other


@final
class Libraries:
    """The libraries that one link may use. The runtime ones are opened only if a symbol is still missing."""

    def __init__(self, machine: Machine, loader: str, requested: list[str], needs_c: bool = True) -> None:
        self.machine = machine
        self.folders = _usual_folders(machine.name) if requested or needs_c else []
        self.needed: list[Library] = []
        # Each path that the choice rests on, with its identity.
        self.consulted: dict[str, tuple[int, ...]] = {}
        self._spare: list[Library] = []  # each becomes needed if it defines a symbol that is required
        self._unopened = [loader.rpartition("/")[2], *_RUNTIME_LIBRARIES]
        self._scripts: set[tuple[str, bool]] = set()  # those that have been followed, and whether as spares
        for name in requested:
            self._require(name)
        self.requested = list(self.needed)
        if needs_c:
            self._require(C_LIBRARY)

    def _require(self, name: str) -> None:
        if not self._add_requested(name):
            raise LinkError(f"cannot find the shared library {printable_path(name)} for {self.machine.name}")

    def add_if_present(self, name: str) -> None:
        """Make a library needed, if the system has it."""
        self._add_named(name, False)

    def definition(self, symbol: bytes, required: bool) -> Export | None:
        """Return the first definition of a symbol. Only a required symbol makes another library needed."""
        for library in self.needed:
            if export := library.find(symbol):
                return export
        index = 0
        while required and (index < len(self._spare) or self._unopened):
            if index == len(self._spare):
                self._add_named(self._unopened.pop(0), True)
            elif export := self._spare[index].find(symbol):
                self.needed.append(self._spare.pop(index))
                return export
            else:
                index += 1
        return None

    def any_imports(self, symbol: bytes) -> bool:
        """Whether a needed library refers to a symbol that it does not define."""
        return any(symbol in library.imports for library in self.needed)

    def _consult(self, path: str) -> bool:
        """Note a path before it is read, and return whether it exists."""
        return bool(self.consulted.setdefault(path, file_identity(path)))

    def _add_requested(self, name: str) -> bool:
        if "/" in name:
            self._consult(name)  # which may mean another file in another working folder
            return self._add_file(os.path.abspath(name), True, False)
        return self._add_named(
            name if ".so" in name and not name.startswith(":") else _file_name(name), False
        )

    def _add_named(self, name: str, is_spare: bool) -> bool:
        for folder in self.folders:
            if self._add_file(f"{folder}/{name}", False, is_spare):
                return True
        # `libz.so` may be missing where `libz.so.1` is there.
        return any(self._add_file(path, False, is_spare) for path in self._versioned_paths(name))

    def _versioned_paths(self, name: str) -> list[str]:
        paths: list[str] = []
        if self._consult(_LOADER_CACHE):
            with open(_LOADER_CACHE, "rb") as cache:
                paths = [os.fsdecode(text) for text in cache.read().split(b"\0") if text.startswith(b"/")]
        for folder in self.folders:
            if name.endswith(".so") and self._consult(folder) and os.path.isdir(folder):
                paths += [os.path.join(folder, entry) for entry in sorted(os.listdir(folder), reverse=True)]
        return [path for path in paths if (os.path.basename(path) + ".").startswith(name + ".")]

    def _add_file(self, path: str, by_path: bool, is_spare: bool) -> bool:
        """Return False unless the file is a shared library, or a script, for this machine.

        With `by_path`, the loader is given the path, and need not search.
        """
        self._consult(path)
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return False
        if not stat.S_ISREG(status.st_mode):
            return False
        try:
            library = read_library(path, status, self.machine.number)
            script = _read_script(path) if library is None else None
        except (OSError, IndexError, KeyError, ValueError, OverflowError) as error:
            raise LinkError(f"cannot read the shared library {printable_path(path)}: {error}") from None
        if library is not None:
            self._add(library.renamed(os.fsencode(path)) if by_path else library, is_spare)
        elif script is not None and script.suits(self.machine.name):
            self._follow(script, path, by_path, is_spare)
        else:
            return False
        return True

    def _add(self, library: Library, is_spare: bool) -> None:
        if library.name not in [known.name for known in self.needed]:
            (self._spare if is_spare else self.needed).append(library)

    def _follow(self, script: Script, path: str, by_path: bool, is_spare: bool) -> None:
        """Add what a script names. Archives are passed over, so what only they define is reported as missing."""
        key = (os.path.realpath(path), is_spare)
        if key in self._scripts:
            return
        self._scripts.add(key)
        if len(self._scripts) > _MOST_SCRIPTS:
            raise LinkError(f"the libraries lead to more than {_MOST_SCRIPTS} linker scripts")
        self.folders += script.folders
        folder = os.path.dirname(path)
        for name, as_needed in script.inputs:
            if not self._add_input(name, folder, by_path, is_spare or as_needed):
                raise LinkError(
                    f"cannot find the shared library {printable_path(name)}, which {printable_path(path)} names"
                )

    def _add_input(self, name: str, folder: str, by_path: bool, is_spare: bool) -> bool:
        """Look beside the script first."""
        file_name = _file_name(name[2:]) if name.startswith("-l") else name
        if file_name.endswith(".a") or self._add_file(os.path.join(folder, file_name), by_path, is_spare):
            return True
        if "/" in file_name:
            return False
        archive = file_name.removesuffix(".so") + ".a"
        paths = [os.path.join(place, archive) for place in [folder, *self.folders]]
        return self._add_named(file_name, is_spare) or any(
            self._consult(path) and os.path.isfile(path) for path in paths
        )


def _usual_folders(architecture: str) -> list[str]:
    triplet = f"{architecture}-linux-gnu"
    folders = [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
    folders += [f"/lib/{triplet}", f"/usr/lib/{triplet}", "/lib64", "/usr/lib64", "/lib", "/usr/lib"]
    return [*folders, f"/usr/{triplet}/lib"]


def _read_script(path: str) -> Script | None:
    with open(path, "rb", buffering=0) as file:
        text = file.read(MAX_SCRIPT_BYTES + 1)
    return Script(text) if is_script(text) else None


def _file_name(option: str) -> str:
    """Return the file that `-l` asks for: `z` is `libz.so`, and `:name` is `name`."""
    return option[1:] if option.startswith(":") else f"lib{option}.so"
