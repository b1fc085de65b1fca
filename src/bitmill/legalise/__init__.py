"""Rewrite any function into the small IR that instruction selectors accept.

One walk visits each instruction after its operands. A legal one stays where it is. Any other is rebuilt from
simpler operations through `editor.Editor`, which legalises each as it is made, so an expansion is written
once for every type. A value that no register holds is known by its parts (see `operations.PARTS`).

Afterwards:

Blocks
    An unreachable block has no rank and no edges. `graph.order` lacks the new blocks, which have the rank of the
    one that they were split from. Each block says how many calls it makes, and whether it is cold by itself.
Uses
    Every value has its uses counted, and every instruction its epoch. Unused pure instructions and dead phis
    may remain, and their operands count as used.
Types
    Every value in those blocks, every operand and every parameter has a type with `.legal`. PTR and I64 are
    interchangeable. I1 occurs only in AND, OR, XOR, SELECT, PHI, LOAD, STORE, ZEXT, SEXT, TRUNC, the results
    of compares and OVERFLOWS, branches, arguments and results.
Constants
    INTEGER, BITS (floats and vectors), UNDEFINED, SYMBOL (never thread-local), BLOCK_ADDRESS, RUNTIME_SYMBOL,
    TABLE, and INLINE_ASSEMBLY as a callee. Commutative integer operations and ICMP have theirs on the right.
Gone
    FREEZE, PTRTOINT, INTTOPTR, ADDRSPACECAST, GEP (now ADDRESS), EXTRACT_VALUE, INSERT_VALUE, FREM, VA_ARG,
    RESUME and calls of intrinsics.
Integers
    I8 to I64: ADD SUB MUL AND OR XOR SHL LSHR ASHR ICMP TRUNC ZEXT SEXT SWITCH.
    I32 and I64: UDIV SDIV UREM SREM ROTATE_* BYTE_SWAP LEADING_ZEROS TRAILING_ZEROS OVERFLOWS, and where the
    rules allow, POPULATION_COUNT and BIT_REVERSE. I64: MUL_HIGH_*.
Floats
    FLOAT, DOUBLE and X86_FP80: FADD FSUB FMUL FDIV FNEG FABS SQRT FPEXT FPTRUNC, FCMP with predicates 1 to
    14, SITOFP and FPTOSI with I32 and I64, and the unsigned forms where the rules allow. For X86_FP80, SITOFP
    takes only I64, and FPTOSI also gives I16.
Any legal type
    LOAD, STORE, PHI, SELECT on an I1, arguments, results, and BITCAST between types of one size.
Vectors
    EXTRACT_ELEMENT and INSERT_ELEMENT with constant lanes, and the TARGET_OPERATIONs that the rules made.
Atomics
    LOAD, STORE and CMPXCHG on I8 to I64, FENCE, and the ATOMIC_RMW and ATOMIC_PAIR operations that the rules
    allow. All are aligned.
Stack
    An ALLOCA in the entry block with `a` NONE has `aux` bytes; any other takes an I64 byte count. LIFETIME_*
    markers name one of the first kind directly.
Calls
    `args`, `results`, `function.parameters` and RETURN's `args` are legal parts, which the attribute lists
    match. Results that do not fit in registers go through a hidden STRUCT_RETURN pointer. A LANDING_PAD keeps
    its clauses untouched and has the results PTR and I32.
"""
