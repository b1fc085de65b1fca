"""Make the `bitmill` command: the launcher, and the script that it starts."""

import subprocess
from pathlib import Path

LAUNCHER = Path(__file__).parent.parent / "src" / "launcher.c"
# The script that pip makes for an entry point imports `re`, which takes half as long as Python's own start.
_SCRIPT = "from bitmill.cli.main import main\n\nmain()\n"


def build_command(compiler: list[str], folder: Path, python: str) -> None:
    """Write `bitmill` and `_bitmill`. In a wheel `python` is that word, which installers replace with a path."""
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([*compiler, "-O2", "-s", LAUNCHER, "-o", folder / "bitmill"], check=True)
    (folder / "_bitmill").write_text(f"#!{python}\n{_SCRIPT}")
    (folder / "_bitmill").chmod(0o755)
