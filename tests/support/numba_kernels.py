"""Kernels that numba compiles, and the loading of their IR by bitmill."""

import re

import llvmlite.binding
import numba
import numpy

import bitmill


def collatz(n):
    steps = 0
    while n != 1:
        n, steps = n // 2 if n % 2 == 0 else 3 * n + 1, steps + 1
    return steps


def smooth(values, passes):
    for _ in range(passes):
        result = values.copy()
        for i in range(1, len(values) - 1):
            result[i] = (values[i - 1] + 2 * values[i] + values[i + 1]) / 4
        values = result
    return values


def distances(points):
    result = numpy.zeros((len(points), len(points)))
    for i in range(len(points)):
        for j in range(i):
            result[i, j] = result[j, i] = numpy.sqrt(((points[i] - points[j]) ** 2).sum())
    return result


def ratio(a, b):
    return a / b


KERNELS = {
    collatz: (27,),
    smooth: (numpy.sin(numpy.arange(100.0)), 3),
    distances: (numpy.cos(numpy.arange(30.0)).reshape(10, 3),),
    ratio: (1, 8),
}


def recompiled(function, arguments):
    """Return numba's function, and the address in bitmill's build of the entry by which Python calls it."""
    compiled = numba.njit(function)
    compiled(*arguments)
    [signature] = compiled.signatures
    text, result = compiled.inspect_llvm(signature), compiled.overloads[signature]
    names = re.findall(r'(?m)^(?:declare .*?@"?([\w.]+)"?\(|@"?([\w.]+)"? = external)', text)
    runtime = {name: llvmlite.binding.address_of_symbol(name) for name in map("".join, names)}
    runtime |= {name: numba_runtime(name) for name, address in runtime.items() if not address}
    lib = bitmill.load(
        text=text, cache=False, symbols={name: address for name, address in runtime.items() if address}
    )
    lib[result.fndesc.env_name].value = id(result.environment)
    return compiled, lib.address_of(result.fndesc.llvm_cpython_wrapper_name)


def numba_runtime(name):
    """Return the address of a part of the runtime that numba itself compiles."""
    from numba.core.runtime import rtsys

    return rtsys.library.get_pointer_to_function(name) if name.startswith("NRT_") else None
