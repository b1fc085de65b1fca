"""Legalise addresses, accesses, atomics, block copies and the stack."""
