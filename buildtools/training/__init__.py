"""The input from which the C compiler learns which of bitmill's paths are hot.

`modules/` ships ready made, so that training needs no front end. `python -m buildtools.training` makes it again.
"""
