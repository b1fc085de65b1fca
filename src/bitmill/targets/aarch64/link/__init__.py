"""What linking needs of AArch64: relocations, stubs, and the routine that detects the processor."""
