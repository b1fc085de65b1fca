"""Legalise floats: conversions, the types that no instruction computes in, and the strict operations."""
