"""Legalise vectors: split them into registers, and move, widen and reduce their lanes."""
