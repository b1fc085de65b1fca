"""Legalise calls, parameters and results."""
