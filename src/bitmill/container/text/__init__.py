"""Textual IR as a container: it is parsed whole, into the records that its bitcode would have."""
