"""Objects, shared libraries and executables, with their unwind and exception tables."""
