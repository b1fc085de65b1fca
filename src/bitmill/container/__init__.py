"""Bytes to blocks and records, and back: LLVM's bitstream and the packed format."""
