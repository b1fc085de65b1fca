"""numba's IR computes under bitmill what it does under numba, and numba calls loaded functions."""

import ctypes

import numba
import numpy
import pytest

from tests.support.numba_kernels import KERNELS, ratio, recompiled

ENTRY = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object, ctypes.c_void_p)


@pytest.mark.parametrize("function", KERNELS)
def test_a_kernel_gives_numbas_result(function):
    compiled, address = recompiled(function, KERNELS[function])
    assert numpy.array_equal(ENTRY(address)(None, KERNELS[function], None), compiled(*KERNELS[function]))
    if function is ratio:
        with pytest.raises(ZeroDivisionError):
            ENTRY(address)(None, (1, 0), None)


def test_numba_calls_a_loaded_function(load_c):
    square = load_c("double square(double x) { return x * x; }").square
    assert numba.njit(lambda x: square(x) + 1)(3.0) == numba.njit(lambda f: f(3.0) + 1)(square) == 10
