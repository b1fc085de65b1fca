"""Instruction selection for x86-64. `lowering` is the way in."""
