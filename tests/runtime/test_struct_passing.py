"""Random structs cross between Python and C by value, in both directions, as clang passes them."""

import ctypes
import random

import pytest

SCALARS = {
    "signed char": ctypes.c_int8,
    "short": ctypes.c_int16,
    "int": ctypes.c_int32,
    "long": ctypes.c_int64,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "long double": ctypes.c_longdouble,
    "void *": ctypes.c_void_p,
}
FUNCTIONS = 40


class Module:
    """Each `relay_N` hands its arguments to a callback and returns the result."""

    def __init__(self, seed):
        self.random, self.lines, self.signatures = random.Random(seed), [], {}
        for number in range(FUNCTIONS):
            result, *parameters = [self.type(2) for _ in range(self.random.randint(1, 9))]
            listed = ", ".join(f"{name} p{index}" for index, (name, _) in enumerate(parameters))
            self.lines.append(
                f"{result[0]} relay_{number}({listed}{', ' * bool(listed)}{result[0]} (*to)({listed or 'void'}))"
                f"{{ return to({', '.join(f'p{index}' for index in range(len(parameters)))}); }}"
            )
            types = [ctype for _, ctype in (result, *parameters)]
            self.signatures[f"relay_{number}"] = ctypes.CFUNCTYPE(*types, ctypes.CFUNCTYPE(*types))

    def type(self, depth, scalars=tuple(SCALARS)):
        if not depth or self.random.random() < 0.6 / depth:
            name = self.random.choice(scalars)
            return name, SCALARS[name]
        scalars = self.random.choices(scalars, k=self.random.randint(1, 3))
        members = [(*self.type(depth - 1, scalars), self.random.choice([0, 0, 0, 2, 3])) for _ in scalars]
        name = f"s{len(self.lines)}"
        text = "".join(f"{each} m{i}{f'[{n}]' * bool(n)}; " for i, (each, _, n) in enumerate(members))
        self.lines.append(f"struct {name} {{ {text}}};")
        fields = [(f"m{i}", ctype * n if n else ctype) for i, (_, ctype, n) in enumerate(members)]
        return f"struct {name}", type(name, (ctypes.Structure,), {"_fields_": fields})

    def value(self, ctype):
        if issubclass(ctype, ctypes.Array):
            return tuple(self.value(ctype._type_) for _ in range(ctype._length_))
        if issubclass(ctype, ctypes.Structure):
            return tuple(self.value(member) for _, member in ctype._fields_)
        return self.random.randint(1, 100) * (1 if ctype is ctypes.c_void_p else -1)


def plain(value):
    """Return the numbers in a value, as nested tuples."""
    if isinstance(value, ctypes.Structure):
        return tuple(plain(getattr(value, name)) for name, _ in value._fields_ if name[0] == "m")
    return tuple(map(plain, value)) if isinstance(value, ctypes.Array) else value


@pytest.mark.parametrize(("seed", "described"), [(1, False), (2, True)])
def test_arguments_and_results_arrive_whole(load_c, seed, described):
    module = Module(seed)
    options = {} if described else {"signatures": module.signatures}
    lib = load_c("\n".join(module.lines), "-g" if described else "-g0", **options)
    for name, prototype in module.signatures.items():
        result, *given = map(module.value, (prototype._restype_, *prototype._argtypes_[:-1]))
        seen = []
        returned = lib[name](*given, lambda *values, seen=seen, result=result: seen.extend(values) or result)
        assert (plain(returned), [plain(value) for value in seen]) == (result, given), name
