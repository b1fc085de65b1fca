"""Register allocation, on SSA form.

The allocator walks the blocks once, forwards, and keeps a map of which value is in which register. A value may
change place at any instruction, so one that a cold path carries across a call costs the hot path nothing. A greedy
walk has no foresight, so a few cheap analyses lend it some:

    liveness       which values are live at the ends of each block
    demotion       (only if that would take too long) keep the longest-lived values in memory
    uses           last uses, weights, pressure, and which values cross which calls
    coalescing     join phis with their inputs into congruence classes, which share a slot and a register
    callee_saved   give the classes that gain most a callee-saved register to cross calls in
    walk           choose registers, instruction by instruction (`joins` chooses where paths meet)
    edges          reconcile the two ends of each edge, and pass the arguments of phis
    spills         store each spilled class where it is defined or where it is evicted, whichever is rarer

Every step is linear in the code plus the sizes of the live sets, which `demotion` keeps linear in the code.
"""
