"""Do in one 512-bit instruction what legalisation split into two, where that pays.

    lo = vpxor a.lo, b.lo; hi = vpxor a.hi, b.hi    ->    whole = vpxord a, b

A vector of 512 bits is legalised as halves, so nothing else need know of AVX-512's registers or masks. This pass finds
the halves that go through the same instruction, load, store or phi, and joins each connected group of such *pairs* if it
saves more than taking its operands and results apart costs. Comparisons and shuffles across 128 bits stay in halves.
"""
