"""One module for each topic of the benchmark command, which finds them by itself.

A topic has a docstring, whose first line is its help, and `run(options)`. `add_arguments(parser)`, if it
has one, adds to the common options.
"""
