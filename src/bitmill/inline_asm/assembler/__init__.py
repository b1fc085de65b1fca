"""Run the system assembler over a module's assembly, and bring what it makes into the image."""
