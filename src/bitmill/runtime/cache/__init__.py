"""The cache of compiled code, which `run`, `load` and `ld.bitmill` share."""
