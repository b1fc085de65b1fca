"""Make the commands: for each a launcher, and the script that it starts."""

import subprocess
from pathlib import Path

LAUNCHER = Path(__file__).parent.parent / "src" / "launcher.c"
# The script that pip makes for an entry point imports `re`, which takes half as long as Python's own start. `site` is a
# quarter of that start, so it waits until something is imported that is not bitmill, librt or the standard library.
_SCRIPT = """\
import gc, os, sys

def find_spec(name, path, target=None):
    sys.meta_path.remove(sys.modules[__name__])
    sys.path[:] = [folder for folder in sys.path if folder is not packages]
    __import__("site").main()
    return next(filter(None, (finder.find_spec(name, path) for finder in sys.meta_path)), None)

gc.disable()  # until `main`: importing makes no garbage
prefix = os.path.dirname(os.path.dirname(sys.executable))
packages = prefix + "/lib/python%d.%d/site-packages" % sys.version_info[:2]
if sys.flags.no_site:
    sys.meta_path.append(sys.modules[__name__])
    if os.path.samefile(prefix, os.path.dirname(sys.path.pop(0))):
        sys.path.append(packages)
try:
    import librt
    from bitmill.cli.main import main
except ModuleNotFoundError:
    if sys.flags.ignore_environment or "PYTHONPATH" not in os.environ:
        raise
    os.execv(sys.executable, [sys.executable, "-E", *sys.argv])  # as in pip's builds, PYTHONPATH hides the package
sys.path[:] = [folder for folder in sys.path if folder is not packages]
main()
"""
# Its launcher has Python ignore the environment and skip `site`, which is a quarter of its start, and a build links often.
# `pip install --target` puts the package beside the commands' folder.
_LINKER_SCRIPT = """\\
import os, sys

root = os.path.dirname(sys.path.pop(0))
packages = os.path.dirname(os.path.dirname(sys.executable)) + "/lib/python%d.%d/site-packages" % sys.version_info[:2]
home = root if os.path.isfile(root + "/bitmill/py.typed") else packages
sys.path += [home] * (home == root)
if home.startswith(root) and os.path.isfile(home + "/bitmill/py.typed") and os.path.isdir(packages + "/librt"):
    sys.path.append(packages)
else:
    __import__("site").main()
from bitmill.ld.main import main

main()
"""
_COMMANDS = {"bitmill": (_SCRIPT, ['-DOPTION="-S"']), "ld.bitmill": (_LINKER_SCRIPT, ['-DOPTION="-ES"'])}


def build_command(compiler: list[str], folder: Path, python: str) -> None:
    """Write `bitmill`, `_bitmill` and so on. In a wheel `python` is that word, which installers replace with a path."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, (script, flags) in _COMMANDS.items():
        command = [
            *compiler,
            "-O2",
            "-s",
            f'-DSCRIPT="_{name}"',
            *flags,
            str(LAUNCHER),
            "-o",
            str(folder / name),
        ]
        subprocess.run(command, check=True)
        (folder / f"_{name}").write_text(f"#!{python}\n{script}")
        (folder / f"_{name}").chmod(0o755)
