"""What linking needs of x86-64: relocations, stubs, and the routine that detects the processor."""
