"""Types, constants, instructions, functions and modules: data only."""
