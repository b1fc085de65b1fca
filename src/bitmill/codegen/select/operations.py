"""Route each legal operation to the method in which a target selects its family."""

from abc import abstractmethod
from typing import cast

from mypy_extensions import i64

from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.values import Call, Value


class Operations:
    """The part of a `Lowering` that selects the operations of a block's body."""

    def select(self, identity: i64, value: Value) -> None:
        """Emit an instruction other than a phi, call, alloca, landing pad, lifetime marker or terminator."""
        code = value.op
        if code == op.LOAD:
            self.select_load(identity, value)
        elif code == op.STORE:
            self.select_store(value)
        elif code == op.ADDRESS:
            self.select_address(identity, value)
        elif code <= op.XOR:
            self._select_arithmetic(identity, value)
        elif code == op.ICMP or code == op.FCMP or code == op.OVERFLOWS:
            self.select_boolean(identity, value)
        elif op.TRUNC <= code <= op.SEXT:
            self.select_resize(identity, value)
        elif code == op.SELECT:
            self.select_choice(identity, value)
        elif code == op.BITCAST:
            self.select_bitcast(identity, value)
        elif code <= op.FPEXT or code == op.FABS or code == op.SQRT:
            self.select_float(identity, value)
        elif code <= op.SHUFFLE or code == op.TARGET_OPERATION or code == op.TARGET_EFFECT:
            self.select_vector(identity, value)
        elif code <= op.MUL_HIGH_SIGNED:
            self.select_multiply_high(identity, value)
        elif code <= op.ROTATE_RIGHT:
            self.select_shift(identity, value)
        elif code <= op.TRAILING_ZEROS:
            self.select_bit_operation(identity, value)
        else:
            self._select_system(identity, value)

    def _select_arithmetic(self, identity: i64, value: Value) -> None:
        code = value.op
        if code == op.ADD:
            self.select_add(identity, value)
        elif code == op.SUB:
            self.select_subtract(identity, value)
        elif code == op.MUL:
            self.select_multiply(identity, value)
        elif code <= op.SREM:
            self.select_divide(identity, value)
        elif code <= op.ASHR:
            self.select_shift(identity, value)
        else:
            self.select_logic(identity, value)

    def _select_system(self, identity: i64, value: Value) -> None:
        code = value.op
        if code == op.THREAD_LOCAL:
            self.select_thread_local(identity, value)
        elif code == op.ATOMIC_RMW:
            self.select_atomic_update(identity, value)
        elif code == op.CMPXCHG:
            self.select_compare_exchange(identity, value)
        elif code == op.ATOMIC_PAIR:
            self.select_atomic_pair(cast(Call, value))
        elif code == op.FENCE:
            self.select_fence(value)
        elif code == op.PREFETCH:
            self.select_prefetch(value)
        elif code == op.VA_START:
            self.select_va_start(value)
        elif code == op.TRAP:
            self.select_trap(value)
        elif code in (op.STACK_SAVE, op.STACK_RESTORE, op.FRAME_ADDRESS, op.RETURN_ADDRESS):
            self.select_frame_access(identity, value)
        else:
            raise unsupported(f"the instruction with record code {value.aux}")

    @abstractmethod
    def select_load(self, identity: i64, value: Value) -> None:
        """Emit a LOAD."""

    @abstractmethod
    def select_store(self, value: Value) -> None:
        """Emit a STORE."""

    @abstractmethod
    def select_address(self, identity: i64, value: Value) -> None:
        """Emit an ADDRESS as a value."""

    @abstractmethod
    def select_add(self, identity: i64, value: Value) -> None:
        """Emit an ADD."""

    @abstractmethod
    def select_subtract(self, identity: i64, value: Value) -> None:
        """Emit a SUB."""

    @abstractmethod
    def select_multiply(self, identity: i64, value: Value) -> None:
        """Emit a MUL."""

    @abstractmethod
    def select_multiply_high(self, identity: i64, value: Value) -> None:
        """Emit a MUL_HIGH_SIGNED or MUL_HIGH_UNSIGNED."""

    @abstractmethod
    def select_divide(self, identity: i64, value: Value) -> None:
        """Emit a division or remainder."""

    @abstractmethod
    def select_shift(self, identity: i64, value: Value) -> None:
        """Emit a shift or rotation."""

    @abstractmethod
    def select_logic(self, identity: i64, value: Value) -> None:
        """Emit an AND, OR or XOR."""

    @abstractmethod
    def select_bit_operation(self, identity: i64, value: Value) -> None:
        """Emit a BYTE_SWAP, a BIT_REVERSE or a count of bits."""

    @abstractmethod
    def select_resize(self, identity: i64, value: Value) -> None:
        """Emit a SEXT, a ZEXT that takes work, or a TRUNC to one bit."""

    @abstractmethod
    def select_boolean(self, identity: i64, value: Value) -> None:
        """Emit an ICMP, FCMP or OVERFLOWS as a value."""

    @abstractmethod
    def select_choice(self, identity: i64, value: Value) -> None:
        """Emit a SELECT."""

    @abstractmethod
    def select_float(self, identity: i64, value: Value) -> None:
        """Emit an operation whose operand or result is a float."""

    @abstractmethod
    def select_bitcast(self, identity: i64, value: Value) -> None:
        """Emit a BITCAST between the register banks."""

    @abstractmethod
    def select_vector(self, identity: i64, value: Value) -> None:
        """Emit a lane access, a TARGET_OPERATION or a TARGET_EFFECT."""

    @abstractmethod
    def select_atomic_update(self, identity: i64, value: Value) -> None:
        """Emit an ATOMIC_RMW."""

    @abstractmethod
    def select_compare_exchange(self, identity: i64, value: Value) -> None:
        """Emit a CMPXCHG."""

    @abstractmethod
    def select_atomic_pair(self, pair: Call) -> None:
        """Emit an ATOMIC_PAIR."""

    @abstractmethod
    def select_thread_local(self, identity: i64, value: Value) -> None:
        """Emit a THREAD_LOCAL."""

    @abstractmethod
    def select_frame_access(self, identity: i64, value: Value) -> None:
        """Emit a STACK_SAVE, STACK_RESTORE, FRAME_ADDRESS or RETURN_ADDRESS."""

    @abstractmethod
    def select_fence(self, value: Value) -> None:
        """Emit a FENCE."""

    @abstractmethod
    def select_prefetch(self, value: Value) -> None:
        """Emit a PREFETCH."""

    @abstractmethod
    def select_va_start(self, value: Value) -> None:
        """Emit a VA_START."""

    @abstractmethod
    def select_trap(self, value: Value) -> None:
        """Emit a TRAP."""
