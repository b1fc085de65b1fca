"""The stack frame: where its slots are, and where each part of the prologue and epilogue runs."""
