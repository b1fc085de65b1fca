"""What a caller may choose about code generation."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.binding import OBJECT

SHRINK_WRAP_MODES: Final = ("separate", "whole", "none")
LEGAL_PASSES: Final = (
    *(
        "legalise",
        "redundancy",
        "branches",
        "switches",
        "computed-jumps",
        "returns",
        "invokes",
        "stack-checks",
    ),
    *("loops", "call-checks", "address-phis", "frequencies", "counters", "addresses", "hoist", "sink"),
    *("pairing", "schedule"),
)
# Their machine code still has its phis.
SSA_PASSES: Final = ("select", "allocate", "slots", "vzeroupper", "shrink-wrap", "instrument")
MACHINE_PASSES: Final = (
    *SSA_PASSES,
    "simplify",
    "lift-moves",
    "flags",
    "merge-tails",
    "duplicate-tails",
    "layout",
    "emit",
)
PASSES: Final = ("read", "sroa", "mem2reg", *LEGAL_PASSES, *MACHINE_PASSES, "describe")


def checked_trace(request: str) -> str:
    """Return a request to trace, unless it names something that is not a pass."""
    for word in request.split(","):
        name = word.partition(":")[0]
        if name not in PASSES and name not in ("", "time", "all"):
            raise ValueError(f"trace must name time, all, or any of {', '.join(PASSES)}")
    return request


@final
class Options:
    """The settings of one compilation."""

    def __init__(
        self,
        output: i64 = OBJECT,
        shrink_wrap: str = "separate",
        verify: bool = False,
        trace: str = "",
        debug: bool = False,
        cpu: str = "",
        sections: i64 = 0,
    ) -> None:
        if shrink_wrap not in SHRINK_WRAP_MODES:
            raise ValueError(f"shrink_wrap must be one of {', '.join(SHRINK_WRAP_MODES)}")
        self.output = output
        self.shrink_wrap = shrink_wrap
        self.sections = sections  # FUNCTION_SECTIONS and DATA_SECTIONS
        self.cpu = cpu  # of the functions that name none; if empty, the baseline
        self.debug = debug  # write DWARF, if the module has debug information
        self.verify = verify  # check each pass's work
        # Comma-separated: "time", and passes to dump as PASS or PASS:FUNCTION.
        self.trace = checked_trace(trace)

    def key(self) -> str:
        """Return all of the settings that bear on the output."""
        return f"{self.output} {self.shrink_wrap} {self.debug} {self.sections} {self.cpu}"
