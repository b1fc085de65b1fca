"""The table of intrinsics, as text. It is searched and not parsed, so a module pays only for the rows that it uses.

A row has these columns:

name        without `llvm.x86.`, and with the types that it is overloaded on
signature   see `legalise/intrinsics/signatures.py`. The roles are those of AVX-512:
                if      a mask, as a vector or an integer: the lanes of the result that are computed
                else    what the other lanes are; without it, zero
                round   a rounding mode, and whether exceptions are suppressed
                upper   only the first lane is computed, and this gives the rest
            After `+`, the argument is an operand as well.
features    what the function must have: all of those joined by `+`, and any of those joined by `|`
way         an operand form or an expansion: see `driver.WAYS`
details     for the way. The first may be an instruction, in capitals, of `instructions`, `sse` or `opcodes`
"""
