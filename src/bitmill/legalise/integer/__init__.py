"""Legalise integers: odd widths, several words, division, and the idioms behind intrinsics."""
