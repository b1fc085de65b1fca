"""Choose AArch64 instructions for legal IR."""
