"""Find the rows that fit a call, check the function's features, and hand the call to the row's form."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError, printable, unsupported
from bitmill.ir.types import HALF, Type
from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor
from bitmill.support.tables import NONE
from bitmill.targets.aarch64.features import FEATURES
from bitmill.targets.aarch64.intrinsics import environment, forms, signatures, structures, system
from bitmill.targets.aarch64.intrinsics.signatures import Row

_PREFIX: Final = b"aarch64."
_MEMORY_FORMS: Final = ("consecutive", "structures", "structure")


def features_of(row: Row, shape: Type) -> list[str]:
    """Return the extensions that a row needs at a shape."""
    needed = [] if row.feature == signatures.ABSENT else [row.feature]
    return [*needed, "fullfp16"] if shape.scalar is HALF and row.form not in _MEMORY_FORMS else needed


@final
class _Instance:
    """A row at one of its shapes."""

    def __init__(self, row: Row, shape: Type) -> None:
        self.row: Final = row
        self.shape: Final = shape
        self.features: Final = {FEATURES.bits[name.encode()]: name for name in features_of(row, shape)}
        self.is_system: Final = row.form in system.FORMS
        self.is_access: Final = row.form in _MEMORY_FORMS
        self.word: Final = row.word if self.is_system or self.is_access else forms.shaped_word(row, shape)


@final
class Intrinsics:
    """Builds the intrinsics of one module."""

    def __init__(self) -> None:
        self._instances: Final[dict[int, list[_Instance]]] = {}  # by the callee

    def build(self, edit: Editor, name: bytes, call: Value) -> i64:
        """Build a call, or return NONE if the intrinsic is unknown."""
        if not name.startswith(_PREFIX):
            return environment.build(edit, name, call)
        callee = edit.module.globals[edit.value(call.a).aux]
        instances = self._instances.get(callee.index)
        if instances is None:
            instances = self._instances[callee.index] = _find(name.removeprefix(_PREFIX), callee.type)
        if not instances:
            return NONE
        if call.subject is not callee.type:
            raise InvalidInputError(f"a call of {printable(callee.name)} does not match its declaration")
        for instance in instances:
            for bit, feature in instance.features.items():
                if not edit.has_feature(bit):
                    construct = f"intrinsic {printable(callee.name)} in a function without +{feature}"
                    raise unsupported(construct, "add that to -march, or name a processor that has it")
            result = _build(edit, instance, call)
            if result != NONE:
                return result
        raise unsupported(
            f"intrinsic {printable(callee.name)} with an argument that is no constant in its range"
        )


def _find(name: bytes, type: Type) -> list[_Instance]:
    wanted = signatures.spell_function(type)
    found: list[_Instance] = []
    for row in signatures.rows_named(printable(name)):
        for spelling in row.shapes:
            if len(row.shapes) == 1 or spelling in wanted:
                shape = signatures.type_named(spelling)
                if wanted in row.signatures(shape):
                    found.append(_Instance(row, shape))
    return found


def _build(edit: Editor, instance: _Instance, call: Value) -> i64:
    if instance.is_system:
        return system.build(edit, instance.row, call)
    if instance.is_access:
        return structures.build(edit, instance.row, instance.shape, call)
    return forms.build(edit, instance.row, instance.shape, instance.word, call)
