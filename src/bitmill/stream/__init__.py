"""Byte sources, and the buffer that holds what they have delivered so far."""
