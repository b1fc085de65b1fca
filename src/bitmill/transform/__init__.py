"""Passes from IR to IR. `pipeline/passes.py` has their order: all but `mem2reg` take and give legal IR."""
