"""LLVM's own container: the bitstream, and the blocks at the top level of a file."""
