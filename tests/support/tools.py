"""Call outside tools, and keep what they make in the ignored `.cache` folder.

bitmill itself always runs afresh. Whatever is kept about its output is named by that output's bytes, so a stale
entry cannot hide a fault.
"""

import hashlib
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache"
LLVM_VERSION = 22


class ToolError(Exception):
    """An outside tool failed. The message holds its command and its complaint."""


def llvm(tool: str) -> str:
    """Return the command for one of the reference LLVM's tools."""
    return f"{tool}-{LLVM_VERSION}"


def call(*command: str | Path, stdin: bytes = b"", cwd: Path | None = None) -> bytes:
    """Run a tool that is expected to succeed, and return its standard output."""
    done = subprocess.run(command, input=stdin, capture_output=True, cwd=cwd, check=False)
    if done.returncode != 0:
        words = shlex.join(str(word) for word in command)
        raise ToolError(f"{words}: status {done.returncode}\n{done.stderr.decode(errors='replace')[-4000:]}")
    return done.stdout


def digest(*parts: object) -> str:
    """Return a short name for `parts`. A path stands for the content of its file."""
    state = hashlib.sha256()
    for part in parts:
        content = part.read_bytes() if isinstance(part, Path) else part
        data = content if isinstance(content, bytes) else repr(content).encode()
        state.update(len(data).to_bytes(8, "little") + data)
    return state.hexdigest()[:16]


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """Return the file or folder `name` in the cache. If it is missing, `make` writes it at the path given.

    An entry appears whole or not at all, so runs may be interrupted, and may share the cache.
    """
    entry = CACHE / name
    if not entry.exists():
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
            draft = Path(scratch, entry.name)
            make(draft)
            if not entry.exists():
                draft.rename(entry)
    return entry


def cached_text(text: str, suffix: str) -> Path:
    """Return a file that holds `text`."""
    return cached(f"text/{digest(text)}{suffix}", lambda path: path.write_text(text))
