"""From a source of bytes to an output file: the pass list, and the loops and workers that drive it."""
