"""The `llvm.x86.*` intrinsics. Nothing here is imported until a function calls one.

`rows/` has a row for each, and `driver` says how a row is carried out: by an instruction in one of the operand
`forms`, or by an expansion. No AVX-512 instruction is ever emitted: those intrinsics become code for AVX2.
"""
