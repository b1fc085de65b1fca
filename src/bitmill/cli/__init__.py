"""The `bitmill` command: one module for each subcommand."""
