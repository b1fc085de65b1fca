"""A streaming compiler back end for LLVM bitcode."""

__version__ = "0.1.0"
