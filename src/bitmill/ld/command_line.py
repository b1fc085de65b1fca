"""Read a linker's command line far enough to know which files it would open. All else is passed on as it came."""

import os
from typing import Final, final

from bitmill.errors import InvalidInputError

# The options of GNU ld, gold, lld and mold whose value may be the next word, without their dashes.
_TAKE_VALUES: Final = (
    "a A b c e f F G h I l L m o O P R T u y Y z assert audit auxiliary call-graph-ordering-file default-script defsym "
    "depaudit dependency-file dT dynamic-linker dynamic-list entry error-handling-script error-limit exclude-libs "
    "export-dynamic-symbol export-dynamic-symbol-list filter fini format hash-style image-base init just-symbols "
    "keep-unique library library-path Map mllvm mri-script oformat orphan-handling out-implib output plugin plugin-opt "
    "reproduce require-defined retain-symbols-file rpath rpath-link script section-start soname sort-section "
    "spare-dynamic-tags symbol-ordering-file sysroot Tbss Tdata Ttext Ttext-segment task-link trace-symbol undefined "
    "undefined-glob unresolved-symbols version-script wrap"
)
_STATIC: Final = ("Bstatic", "static", "dn", "non_shared")
_DYNAMIC: Final = ("Bdynamic", "dy", "call_shared")
_LINK_TIME_OPTIMISATION: Final = ("lto-", "thinlto-", "flto", "no-lto-", "fat-lto-")
_DEFAULT_FOLDERS: Final = ("/usr/local/lib", "/usr/lib64", "/usr/lib", "/lib")
_MOST_RESPONSE_FILES: Final = 2000
_SPACE: Final = " \t\n\r\f\v"


@final
class CommandLine:
    """`words` is what the system's linker gets, once the caller has replaced those at the places in `inputs`."""

    def __init__(self, given: list[str]) -> None:
        self.words: Final[list[str]] = []
        self.inputs: Final[dict[int, str]] = {}  # the file that each such word stands for
        self.collects_sections = False
        self.dependency_file = ""
        self.has_whole_archives = False
        self.cpu = ""
        self.linker = given[1] if len(given) > 1 and given[0] == "--linker" else ""
        self._folders: Final[list[str]] = []
        self._libraries: Final[list[tuple[int, str, bool]]] = []  # a place, a name, and if it is static
        self._static: Final = [False]  # a stack
        self._root = ""
        self._has_other_plugin = False
        self._is_raw = False  # files are data, whatever they hold
        pending = expand_response_files(given[2:] if self.linker else given)[::-1]
        with_values = set(_TAKE_VALUES.split())
        while pending:
            word = pending.pop()
            name = word.lstrip("-")
            if word.startswith("-") and name in with_values and pending:
                self._take_option([word, pending[-1]], name, pending.pop())
            elif word.startswith("-"):
                self._take_option([word], *_split(word))
            else:
                if not self._is_raw:
                    self.inputs[len(self.words)] = word
                self.words.append(word)
        for place, name, is_static in self._libraries:
            if path := self._find_archive(name, is_static):
                self.inputs[place] = path

    def _take_option(self, words: list[str], name: str, value: str) -> None:
        if name in ("l", "library"):
            self._libraries.append((len(self.words), value, self._static[-1]))
            words = [f"-l{value}"]
        elif name == "plugin-opt" and value.startswith("mcpu="):
            self.cpu = value.removeprefix("mcpu=")
        elif name in _STATIC or name in _DYNAMIC or name in ("r", "relocatable"):
            self._static[-1] = name not in _DYNAMIC
        elif name == "push-state":
            self._static.append(self._static[-1])
        elif name == "pop-state" and len(self._static) > 1:
            self._static.pop()
        else:
            self._note(name, value)
        if not self._is_for_llvm(name, value):
            self.words.extend(words)

    def _note(self, name: str, value: str) -> None:
        if name in ("L", "library-path"):
            self._folders.append(value)
        elif name == "sysroot":
            self._root = value
        elif name in ("gc-sections", "no-gc-sections"):
            self.collects_sections = name == "gc-sections"
        elif name == "whole-archive":
            self.has_whole_archives = True
        elif name in ("b", "format"):
            self._is_raw = value == "binary"
        elif name == "dependency-file":
            self.dependency_file = value

    def _is_for_llvm(self, name: str, value: str) -> bool:
        """GCC's plugin stays for objects that only it can read. So do its options, which are paths or have a dash."""
        if name == "plugin":
            self._has_other_plugin = "LLVMgold" not in value
            return not self._has_other_plugin
        if name == "plugin-opt":
            return not (self._has_other_plugin and value.startswith(("-", "/", ".")))
        return name == "mllvm" or name.startswith(_LINK_TIME_OPTIMISATION)

    def _find_archive(self, name: str, is_static: bool) -> str:
        """Return the file that `-l` names, unless that is a shared library."""
        choices = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"][is_static:]
        for folder in [*self._folders, *[f"={usual}" for usual in _DEFAULT_FOLDERS]]:
            if folder.startswith(("=", "$SYSROOT")):
                folder = self._root + folder.removeprefix("=").removeprefix("$SYSROOT")
            for choice in choices:
                if os.path.isfile(path := os.path.join(folder, choice)):
                    return "" if choice.endswith(".so") else path
        return ""


def _split(word: str) -> tuple[str, str]:
    """Return the name of an option that is one word, and any value."""
    name, _, value = word.lstrip("-").partition("=")
    if word.startswith(("-l", "-L")) and name not in ("library", "library-path"):
        return word[1], word[2:]
    return name, value


def expand_response_files(given: list[str]) -> list[str]:
    """Replace each `@FILE` by the words in it. As for GNU ld, a word that names no file stays."""
    words: list[str] = []
    pending, opened = given[::-1], 0
    while pending:
        word = pending.pop()
        if not word.startswith("@") or not os.path.exists(word[1:]):
            words.append(word)
            continue
        opened += 1
        if opened > _MOST_RESPONSE_FILES:
            raise InvalidInputError(
                f"there are more than {_MOST_RESPONSE_FILES:,} response files: they may name each other"
            )
        with open(word[1:], "rb") as file:
            pending += _unquoted(os.fsdecode(file.read().removeprefix(b"\xef\xbb\xbf")))[::-1]
    return words


def response_text(words: list[str]) -> bytes:
    """Return a response file that holds these words."""
    return os.fsencode(
        "".join(['"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"\n' for word in words])
    )


def _unquoted(text: str) -> list[str]:
    """Either quote holds spaces, and a backslash escapes any character anywhere."""
    words: list[str] = []
    letters: list[str] = []
    quote, is_escaped, is_open = "", False, False
    for char in text + " ":
        if is_escaped or (char != "\\" and (char != quote if quote else char not in _SPACE + "'\"")):
            letters.append(char)
            is_escaped, is_open = False, True
        elif char == "\\":
            is_escaped = True
        elif char not in _SPACE:
            quote, is_open = "" if quote else char, True
        elif is_open:
            words.append("".join(letters))
            letters, is_open = [], False
    return words
