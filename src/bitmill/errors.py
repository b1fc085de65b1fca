"""The exceptions that bitmill raises. Each message is one line that names the cause."""


class Error(Exception):
    """Base of every error that input or I/O can cause."""


class InvalidInputError(Error):
    """The input is damaged, cut short, past a limit, or not valid LLVM IR."""


class Fault(InvalidInputError):
    """The reader's complaint about a numbered part of the module, for the container to say where that is."""

    def __init__(self, complaint: str, part: int, number: int, where: str = "") -> None:
        super().__init__(complaint + where)
        self.complaint = complaint
        self.part = part
        self.number = number


class UnsupportedError(Error):
    """The input is valid, but uses a construct that bitmill does not compile."""


class SeveralModulesError(UnsupportedError):
    """The input goes on after its first module, where only one can be read."""


class LinkError(Error):
    """A symbol or a shared library that the module needs cannot be found or used."""


class TransferError(Error):
    """Bytes could not be read, fetched or written."""


class WorkerError(Error):
    """A worker process could not be started, or died."""


class VerificationError(AssertionError):
    """Verify mode caught a pass breaking its guarantee: a bug in bitmill, never in the input."""


# For the constructs that the reader notes long before they are refused.
_ADVICE = {"a scalable vector": "to have loops vectorised without SVE, add +nosve to -march or -mcpu"}


def unsupported(construct: str, advice: str = "") -> UnsupportedError:
    """Return the refusal of a construct, which is named as its user knows it."""
    advice = advice or _ADVICE.get(construct, "")
    return UnsupportedError(f"{construct} is not supported{': ' if advice else ''}{advice}")


def in_function(name: bytes, error: Error) -> Error:
    """Return an error with the name of the function that it is in."""
    return type(error)(f"function {printable(name)}: {error}")


def printable(name: bytes) -> str:
    """Return text from a module in a form that is safe on a terminal and stays on one line."""
    text = name.decode("utf-8", "backslashreplace")
    return "".join([char if char.isprintable() else ascii(char)[1:-1] for char in text])


def printable_path(path: str) -> str:
    """As `printable`, for a path or a URL. Whatever may be a URL's password or query is left out.

    The text need not be well formed. A password may hold an unescaped `/`, `?` or `@`, so it is taken to reach
    the last `@`.
    """
    scheme, separator, address = path.partition("://")
    if separator and ":" not in scheme:
        path = scheme + separator + _public_part(address)
    elif separator or (":" in path.removeprefix("//").partition("/")[0] and ("@" in path or ":/" in path)):
        path = _public_part(path)  # such as `user:password@host/file`, or a URL that `pathlib` has tidied
    try:
        return printable(path.encode(errors="surrogateescape"))
    except UnicodeEncodeError:
        return ascii(path)[1:-1]


def _public_part(address: str) -> str:
    public = address.partition("?")[0].partition("#")[0]
    user, at, rest = public.rpartition("@")
    if ":" in address.rpartition("@")[0] and "@" in address[len(public) :]:
        return "..."  # either a password holds the `?`, or the query holds the `@`
    if "/" not in user:
        return rest
    if ":" in user:
        return f"...{at}{rest}"
    host, slash, path = public.partition("/")
    return host.rpartition("@")[2] + slash + path
