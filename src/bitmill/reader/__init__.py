"""Records to IR: the resumable module parser and the decoder of function bodies."""
