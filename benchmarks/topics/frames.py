"""Each function's frame beside llc -O2's, on both targets, and the functions whose frames are too large."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.builds import DEFAULT_MODE, LLC_O2, compile_module
from benchmarks.frames import frame_sizes
from benchmarks.measure import print_table
from tests.support.reference import llc
from tests.support.targets import TARGETS, Target

FACTOR, SLACK = 1.5, 128
RATIO = f"bitmill / {LLC_O2}"


def add_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(target=None)
    parser.add_argument("--all", action="store_true", help="list every function")


def run(options: Namespace) -> None:
    for target in [options.target] if options.target else TARGETS.values():
        totals, listed = {}, {}
        for program in options.programs:
            if target.is_host or not program.host_only:
                frames = _frames(target, program.bitcode(target, options.variant))
                large = [name for name, (ours, theirs) in frames.items() if ours > FACTOR * theirs + SLACK]
                sums = _row(*map(sum, zip(*frames.values(), strict=True)))
                totals[program.name] = {"functions": len(frames), **sums, "too large": len(large)}
                listed |= {
                    f"{program.name}: {name}": _row(*frames[name])
                    for name in (frames if options.all else large)
                }
        if totals:
            print_table(f"Bytes of all frames ({target}, {options.variant} bitcode)", totals)
        if listed:
            title = "Every frame" if options.all else f"Frames above {FACTOR} times LLVM's plus {SLACK} bytes"
            print_table(title, dict(sorted(listed.items(), key=lambda item: -item[1][RATIO])), mean=False)


def _frames(target: Target, module: Path) -> dict[str, tuple[int, int]]:
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        ours = frame_sizes(target, compile_module(DEFAULT_MODE, module, scratch), scratch)
        theirs = frame_sizes(target, llc(module, "--save-temp-labels"), scratch)  # or private ones lack names
    return {name: (size, theirs[name]) for name, size in ours.items() if name in theirs}


def _row(ours: int, theirs: int) -> dict[str, float]:
    return {"bitmill": ours, LLC_O2: theirs, RATIO: ours / max(theirs, 1)}
