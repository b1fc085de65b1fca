"""Promote stack slots that are only loaded and stored whole into SSA values."""

from bitmill.ir.function import Function


def promote_allocas(function: Function) -> None:
    """Rewrite a function in place."""
