"""Instruction selection: from legal IR to machine code in SSA form, on the same graph.

Selection runs backwards, so an instruction's users are selected before it is. A user either folds the
instruction into itself or asks for its register, and what nobody asked for is never emitted.

This package has what all targets share: the walk, phis and calls. A target supplies a `Builder` for its operands
and a `Lowering` for its instructions.
"""
