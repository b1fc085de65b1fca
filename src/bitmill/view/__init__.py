"""`bitmill.open`: a lazy, read-only view of the IR that the compiler reads."""
