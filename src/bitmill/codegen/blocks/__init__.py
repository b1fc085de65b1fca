"""Passes that tidy and order the blocks of finished code."""
