"""Compiled functions cross a pipe unchanged, whatever kinds of fragment and mark they hold."""

import random

from librt.strings import BytesWriter

from bitmill.codegen.emit.compiled import MARK_FIELDS, CompiledFunction, Fragment
from bitmill.pipeline.messages import decode_functions, encode_function
from bitmill.support.tables import table_of


def random_fragment(chance):
    marks = [chance.randint(-(1 << 62), 1 << 62) for _ in range(MARK_FIELDS * chance.randrange(4))]
    data = chance.randbytes(chance.randrange(20))
    return Fragment(chance.randrange(100), data, 1 << chance.randrange(12), table_of(marks))


def contents(function):
    return function.symbol, [
        (item.kind, item.data, item.alignment, list(item.marks)) for item in function.fragments
    ]


def test_random_functions_come_back_as_they_were():
    chance, message = random.Random(0), BytesWriter()
    functions = [
        CompiledFunction(symbol, [random_fragment(chance) for _ in range(chance.randint(1, 6))])
        for symbol in range(50)
    ]
    for function in functions:
        encode_function(message, function)
    assert list(map(contents, decode_functions(message.getvalue()))) == list(map(contents, functions))
