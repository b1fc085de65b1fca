"""Register allocation.

The allocator walks the blocks once, forwards, and keeps a map of which variable is in which register.
A variable may change place at any instruction, so a value that a cold path carries across a call
costs the hot path nothing. A greedy walk has no foresight, so three cheap analyses lend it some:

    liveness   where each SSA value is live
    demote     (only if that would take too long) keep the longest-lived values in memory
    coalesce   join phis with their inputs into variables, and leave SSA form
    survey     last uses, weights, pressure, and which variables cross which calls
    homes      give the variables that gain most a callee-saved register to cross calls in
    walk       choose registers, instruction by instruction (`merges` chooses where paths join)
    edges      reconcile the two ends of each edge
    spills     store each spilled variable where it is defined or where it is evicted, whichever is rarer

Every step is linear in the code plus the sizes of the live sets, which `demote` keeps linear in the code.
"""
