"""Calls between Python and loaded code, through wrappers that bitmill compiles for each signature."""
