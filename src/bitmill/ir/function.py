"""The body of one function."""

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.ir.attributes import AttributeList
from bitmill.ir.module import Global, Module
from bitmill.ir.opcodes import SYMBOL
from bitmill.ir.values import Call, Value
from bitmill.support.tables import NO_IDS, NONE


@final
@mypyc_attr(acyclic=True)
class Block:
    """A basic block: phis first, one terminator last."""

    def __init__(self) -> None:
        self.instructions = NO_IDS
        self.successors = NO_IDS  # in the terminator's order; one may repeat
        self.weights = NO_IDS  # `!prof` branch weights, one for each successor, or none
        self.dominator: i64 = NONE  # the immediate one, as read; NONE for the entry and unreachable blocks


@final
@mypyc_attr(acyclic=True)
class Function:
    """A decoded body, owned by whoever asked for it.

    Value ids are dense and private to the function: the constants and globals that it uses are
    entered in `values` beside its own instructions. Block 0 is the entry.
    """

    def __init__(self, symbol: Global, expected_values: i64 = 0) -> None:
        self.symbol = symbol
        self.attributes: AttributeList = symbol.attributes  # matches `parameters`
        self.features: i64 = 0  # those of its subtarget, once it is being compiled
        self.prefix = b""  # bytes that must lie just before its code
        self.values = vec[Value](capacity=expected_values)
        self.parameters = NO_IDS
        self.blocks = vec[Block]()
        self.order = NO_IDS  # the reachable blocks, each after its dominators
        self.foreign = ""  # what in it bitmill cannot compile; only a tolerant reader lets that through
        # If it has a canary: for each protected ALLOCA, a rank from 1 to 3. The higher lies nearer to the canary.
        self.guard_ranks: dict[int, int] | None = None

    def call_flags(self, module: Module, call: Call) -> i64:
        """Return the function attributes of a call and of its callee."""
        callee = self.values[call.a]
        flags = call.attributes.function.flags
        return flags | module.globals[callee.aux].attributes.function.flags if callee.op == SYMBOL else flags

    def add(self, value: Value) -> i64:
        """Give a value its id."""
        self.values = append(self.values, value)
        return len(self.values) - 1
