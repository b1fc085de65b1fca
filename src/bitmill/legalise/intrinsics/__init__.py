"""The target-independent intrinsics: one table, and the expansions that its rows name."""
