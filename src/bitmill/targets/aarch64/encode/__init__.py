"""Turn allocated AArch64 instructions into bytes."""
