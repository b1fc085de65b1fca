"""Compile the package into one native library, for `setup.py` and for `python -m buildtools`."""
