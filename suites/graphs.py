"""Random control-flow graphs with many live values and scattered calls, which Csmith's programs lack."""

from functools import partial

from harness.random_functions import ARGUMENTS, driver, functions
from harness.reference import bitcode, llc
from harness.targets import Target
from suites.case import Case, Subject

COUNT = 150
FUNCTIONS = 30
ROUNDS = 40
FLAGS = (
    "-O2",
    "-O1",
    "-Os",
    "-fno-omit-frame-pointer",
    "-fomit-frame-pointer",
    "-fstack-protector-strong",
    "-O0",
)


def cases(target: Target) -> list[Case]:
    return [Case(f"{seed:03}", target, partial(_subject, target, seed)) for seed in range(COUNT)]


def _subject(target: Target, seed: int) -> Subject:
    arguments = ", ".join(f"arguments[{index}]" for index in range(ARGUMENTS))
    main = driver(FUNCTIONS, ROUNDS, f'printf("%s %lx\\n", label, function({arguments}))')
    module = bitcode(target, functions(seed, FUNCTIONS), "-w", "-ffp-contract=off", FLAGS[seed % len(FLAGS)])
    return Subject([module], [llc(bitcode(target, main))], llc_flags=["-O0"])
