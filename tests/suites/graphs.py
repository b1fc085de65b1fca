"""Random control-flow graphs with many live values and scattered calls, which Csmith's programs lack."""

from functools import partial

from tests.suites.case import Case, Subject
from tests.support.random_functions import ARGUMENTS, driver, functions
from tests.support.reference import bitcode, llc
from tests.support.targets import Target

COUNT = 210
FIRST_THROWING = 150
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
    throwing = seed >= FIRST_THROWING
    arguments = ", ".join(f"arguments[{index}]" for index in range(ARGUMENTS))
    action = f'printf("%s %lx\\n", label, function({arguments}))'
    if throwing:
        action = (
            f'try {{ {action}; }} catch (...) {{ printf("%s threw\\n", label); }} printf("%lx\\n", trail)'
        )
    build = partial(bitcode, target, language="c++" if throwing else "c")
    module = build(functions(seed, FUNCTIONS, throwing), "-w", "-ffp-contract=off", FLAGS[seed % len(FLAGS)])
    main = llc(build(driver(FUNCTIONS, ROUNDS, action, throwing)))
    return Subject([module], [main, "-lstdc++"] if throwing else [main], llc_flags=["-O0"])
