"""Turn finished machine code into bytes, with its constants and its unwind and exception tables."""
