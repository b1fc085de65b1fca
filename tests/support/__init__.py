"""What the tests, the long suites and the benchmarks share: toolchains, builds and a cache."""
