"""Checks that verify mode runs between passes. They are written to be plainly right, not fast."""
