"""Take a bitcode file apart and write it again: stripped, or arranged to stream."""
