"""The `llvm.aarch64.*` intrinsics: one table, and the code that its rows name. Nothing here is loaded until one is met."""
