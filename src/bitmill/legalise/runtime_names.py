"""Every library symbol that compiled code may use though the module does not declare it.

A program that is linked before its functions are compiled imports those of them that its libraries have.
"""

from typing import Final

from bitmill.ir.properties import LIBRARY_NAMES

RUNTIME_LIBRARIES: Final = ("libm.so.6", "libgcc_s.so.1", "libatomic.so.1")  # beside the C library
_PLAIN: Final = (
    b"memcpy memmove memset memcmp abort _Unwind_Resume __tls_get_addr __stack_chk_fail __stack_chk_guard "
    b"__clear_cache __divti3 __modti3 __udivti3 __umodti3 __addtf3 __subtf3 __multf3 __divtf3 "
    b"__eqtf2 __getf2 __gttf2 __letf2 __lttf2 __unordtf2"
)
_MATHS: Final = b"sqrt fmod fmin fmax frexp modf"
_FLOAT_MODES: Final = (b"hf", b"sf", b"df", b"xf", b"tf")  # from narrow to wide
_INTEGER_MODES: Final = (b"si", b"di", b"ti")


def runtime_names() -> list[bytes]:
    """Return the names. Each target has only some of them."""
    names = _PLAIN.split()
    for suffix in (b"", b"f", b"l", b"f128"):
        names += [name + suffix for name in LIBRARY_NAMES + _MATHS.split()]
    for verb in (b"load", b"store", b"exchange", b"compare_exchange"):
        names += [b"__atomic_" + verb, b"__atomic_" + verb + b"_16"]
    for rank, mode in enumerate(_FLOAT_MODES):
        names.append(b"__powi" + mode + b"2")
        for narrower in _FLOAT_MODES[:rank]:
            names += [b"__extend" + narrower + mode + b"2", b"__trunc" + mode + narrower + b"2"]
        for integer in _INTEGER_MODES:
            names += [b"__fix" + mode + integer, b"__fixuns" + mode + integer]
            names += [b"__float" + integer + mode, b"__floatun" + integer + mode]
    return names
