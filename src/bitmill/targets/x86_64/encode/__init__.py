"""Allocated x86-64 instructions to bytes. `encoder` is the way in."""
