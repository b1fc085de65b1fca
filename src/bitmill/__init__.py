"""A streaming compiler back end for LLVM bitcode."""
