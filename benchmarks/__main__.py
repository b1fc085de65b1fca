"""Measure bitmill beside its peers. Programs are fetched and built on first use, and kept in `.cache`."""

import argparse
import importlib
import os
import pkgutil
from tempfile import TemporaryDirectory

from benchmarks import topics
from benchmarks.modules import GROUPS, MODULES, expand
from tests.support.programs import VARIANTS
from tests.support.targets import HOST, TARGETS


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-p",
        "--programs",
        type=expand,
        default="c",
        metavar="NAMES",
        help=f"comma-separated: {', '.join(MODULES)}; or the groups {', '.join(GROUPS)} (default: c)",
    )
    add("--variant", choices=VARIANTS, default="O2", help="how the bitcode is built")
    add("--target", type=TARGETS.get, choices=TARGETS.values(), default=HOST, help="default: this machine")
    add("--runs", type=int, default=5, help="each time is the best of this many (default: 5)")
    add("--cpu-time", action="store_true", help="report processor time: steadier on a busy machine")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    choices = parser.add_subparsers(metavar="TOPIC")
    modules = {}
    for found in pkgutil.iter_modules(topics.__path__):
        module = modules[found.name] = importlib.import_module(f"{topics.__name__}.{found.name}")
        topic = choices.add_parser(
            found.name, help=str(module.__doc__).splitlines()[0], description=module.__doc__
        )
        topic.set_defaults(run=module.run)
        add_common_arguments(topic)
        if hasattr(module, "add_arguments"):
            module.add_arguments(topic)
    options = parser.parse_args()
    if "run" in options:
        options.run(options)
        return
    for name in modules:  # with no topic, measure them all with their defaults
        options = parser.parse_args([name])
        options.run(options)


if __name__ == "__main__":
    with TemporaryDirectory() as cache:
        os.environ["BITMILL_CACHE"] = cache  # never the user's
        main()
