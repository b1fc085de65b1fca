"""The packed format: the records of bitcode, modelled and entropy-coded. See docs/packed-format.md."""
