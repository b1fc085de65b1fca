"""The exceptions that bitmill raises. Each message is one line that names the cause."""


class Error(Exception):
    """Base of every error that input or I/O can cause."""


class InvalidInputError(Error):
    """The input is damaged, cut short, past a limit, or not valid LLVM IR."""


class UnsupportedError(Error):
    """The input is valid, but uses a construct that bitmill does not compile."""


class LinkError(Error):
    """A symbol or a shared library that the module needs cannot be found or used."""


class TransferError(Error):
    """Bytes could not be read, fetched or written."""


class WorkerError(Error):
    """A worker process could not be started, or died."""


class VerificationError(AssertionError):
    """Verify mode caught a pass breaking its guarantee: a bug in bitmill, never in the input."""


def printable(name: bytes) -> str:
    """Return text from a module in a form that is safe on a terminal and stays on one line."""
    text = name.decode("utf-8", "backslashreplace")
    return "".join([char if char.isprintable() else ascii(char)[1:-1] for char in text])
