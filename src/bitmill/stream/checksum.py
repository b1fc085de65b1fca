"""Check the whole input against the SHA-256 that the caller expects."""

from typing import Final, final

from bitmill.errors import InvalidInputError
from bitmill.stream.sink import Piece

_HEX_DIGITS: Final = 64


def parse_sha256(text: str) -> str:
    """Return a digest in its usual spelling."""
    if len(text) != _HEX_DIGITS or text.lower().strip("0123456789abcdef"):
        raise ValueError(f"a SHA-256 is {_HEX_DIGITS} hexadecimal digits")
    return text.lower()


def has_digest(data: Piece, expected: str | None) -> bool:
    """Whether a whole input has the SHA-256 that the caller expects, if any."""
    if expected is None:
        return True
    import hashlib

    return hashlib.sha256(data).hexdigest() == parse_sha256(expected)


@final
class Checksum:
    """A running digest and its expected end."""

    def __init__(self, expected: str) -> None:
        import hashlib

        self._expected = parse_sha256(expected)
        self._state = hashlib.sha256()

    def update(self, chunk: bytes) -> None:
        """Take the next bytes of the input."""
        self._state.update(chunk)

    def verify(self) -> None:
        """Raise unless the input so far has the expected digest."""
        actual = self._state.hexdigest()
        if actual != self._expected:
            raise InvalidInputError(f"the input's SHA-256 is {actual}, not {self._expected}")
