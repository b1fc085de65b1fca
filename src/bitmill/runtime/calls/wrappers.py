"""Write the code between Python and a signature, in each direction.

A *wrapper* is a vectorcall function: it converts the arguments, releases the GIL, calls the target and makes an object of
the result. A *trampoline* has the signature itself, and calls a Python handler with numbers and addresses.
"""

from __future__ import annotations

from bitmill.ir import types
from bitmill.runtime.calls import layout
from bitmill.runtime.calls import signature as kinds
from bitmill.runtime.calls.layout import RULE_WORDS
from bitmill.runtime.calls.primitives import CALL, DECLARATIONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bitmill.runtime.calls.signature import Part, Passing, Signature

_WRAPPER_IMPORTS = """
declare ptr @PyLong_FromLongLong(i64)
declare ptr @PyLong_FromUnsignedLongLong(i64)
declare ptr @PyBool_FromLong(i64)
declare ptr @PyFloat_FromDouble(double)
declare ptr @Py_BuildValue(ptr, ...)
declare ptr @PyObject_CallNoArgs(ptr)
declare void @PyBuffer_Release(ptr)
declare void @Py_IncRef(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
@_Py_NoneStruct = external global i8
"""
_TRAMPOLINE_IMPORTS = """
declare ptr @__errno_location()
declare i32 @Py_IsInitialized()
declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare ptr @PyObject_CallFunction(ptr, ptr, ...)
declare void @Py_DecRef(ptr)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
"""
_LIKELY = '!0 = !{!"branch_weights", i32 1000, i32 1}\n'


def wrapper_text(signature: Signature) -> str:
    """Return the module of a signature's wrapper."""
    return _Wrapper(signature).text()


def trampolines_text(signature: Signature, count: int) -> str:
    """Return a module with so many trampolines."""
    return _Trampolines(signature).text(count)


class _Writer:
    """The text of one function. A value is its name."""

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.slots: list[str] = []
        self.lines: list[str] = []

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def let(self, instruction: str) -> str:
        name = f"%v{len(self.lines)}"
        self.do(f"{name} = {instruction}")
        return name

    def slot(self, type: str, alignment: int = 8) -> str:
        name = f"%s{len(self.slots)}"
        self.slots.append(f"{name} = alloca {type}, align {alignment}")
        return name

    def copy_of(self, record: Passing) -> str:
        return self.slot(f"[{record.room} x i8]", record.alignment)

    def at(self, base: str, offset: int) -> str:
        return self.let(f"getelementptr i8, ptr {base}, i64 {offset}") if offset else base

    def load(self, type: str, base: str, offset: int = 0) -> str:
        return self.let(f"load {type}, ptr {self.at(base, offset)}, align 8")

    def store(self, type: str, value: str, base: str, offset: int = 0) -> None:
        self.do(f"store {type} {value}, ptr {self.at(base, offset)}, align 8")

    def require(self, condition: str, otherwise: str) -> None:
        label = f"b{len(self.lines)}"
        self.do(f"br i1 {condition}, label %{label}, label %{otherwise}, !prof !0\n{label}:")

    def resize(self, value: str, bits: int, wanted: int, is_signed: bool) -> str:
        cast = "trunc" if wanted < bits else "sext" if is_signed else "zext"
        return value if bits == wanted else self.let(f"{cast} i{bits} {value} to i{wanted}")

    def take_number(self, object: str, passing: Passing, out: str) -> str:
        """Store an object's value as an `i64` or a `double`, and return whether it is a number that fits."""
        if passing.kind == kinds.REAL:
            return self.let(f"call i1 @to_real(ptr {object}, ptr {out})")
        least, most = -1 << passing.bits - 1, (1 << min(passing.bits, 63)) - 1
        return self.let(f"call i1 @to_integer(ptr {object}, i64 {least}, i64 {most}, ptr {out})")

    def to_part(self, value: str, passing: Passing) -> str:
        """Turn an `i64` or a `double` into the IR's type for a scalar."""
        part = passing.parts[0]
        if part.type is types.PTR:
            return self.let(f"inttoptr i64 {value} to ptr")
        if passing.kind == kinds.REAL:
            cast = "fptrunc" if part.type.bits < 64 else "fpext"
            return value if part.type is types.DOUBLE else self.let(f"{cast} double {value} to {part.text}")
        bits = 64 if passing.kind in (kinds.POINTER, kinds.STRING) else passing.bits
        return self.resize(self.resize(value, 64, bits, False), bits, part.type.bits, passing.is_signed)

    def from_part(self, value: str, passing: Passing) -> str:
        """The reverse of `to_part`."""
        part = passing.parts[0]
        if passing.kind == kinds.REAL:
            cast = "fpext" if part.type.bits < 64 else "fptrunc"
            return value if part.type is types.DOUBLE else self.let(f"{cast} {part.text} {value} to double")
        if part.type is types.PTR:
            value = self.let(f"ptrtoint ptr {value} to i64")
        bits = {kinds.INTEGER: passing.bits, kinds.BOOLEAN: min(8, part.type.bits)}.get(passing.kind, 64)
        is_signed = passing.is_signed and bits > 1
        return self.resize(self.resize(value, part.type.bits, bits, False), bits, 64, is_signed)

    def listed(self, values: dict[Part, str]) -> str:
        return ", ".join([f"{part.text}{part.marks} {values[part]}" for part in self.signature.parts])

    def definition(self, header: str) -> str:
        return "\n".join([f"define {header} {{", *self.slots, *self.lines, "}", _LIKELY])


class _Wrapper(_Writer):
    def __init__(self, signature: Signature) -> None:
        super().__init__(signature)
        self.views: dict[int, str] = {}  # by parameter
        self.values: dict[Part, str] = {}
        self.number = self.slot("i64")
        self.rules = self.load("ptr", "%self", layout.RULES)
        self.constants = ""

    def text(self) -> str:
        self._check_arguments()
        result = self._make_result(self._call())
        self._release_views()
        self.do(f"br i1 %news, label %finish, label %quiet\nquiet:\nret ptr {result}\nfinish:")
        self.do(f"ret ptr {self.let(f'tail call ptr @finish(ptr %self, ptr {result})')}\ndecline:")
        self._release_views()
        result = self.let("tail call ptr @decline(ptr %self, ptr %arguments, i64 %count, ptr %keywords)")
        self.do(f"ret ptr {result}")
        body = self.definition("ptr @call_from_python(ptr %self, ptr %arguments, i64 %count, ptr %keywords)")
        lines = (DECLARATIONS + _WRAPPER_IMPORTS).splitlines(keepends=True)
        used = [line for line in lines if line.partition("@")[2].partition("(")[0].split(" ")[0] in body]
        return self.constants + "".join(used) + body

    def _check_arguments(self) -> None:
        parameters = self.signature.parameters
        for index, passing in enumerate(parameters):
            if passing.kind == kinds.POINTER:
                self.views[index] = self.slot(f"[{layout.VIEW_WORDS} x ptr]")
                self.store("ptr", "null", self.views[index], layout.VIEW_OWNER)
        count = self.let(f"and i64 %count, {(1 << 63) - 1}")  # the top bit is a flag
        self.require(self.let(f"icmp eq i64 {count}, {len(parameters)}"), "decline")
        self.require(self.let("icmp eq ptr %keywords, null"), "decline")
        for index, passing in enumerate(parameters):
            argument = self.load("ptr", "%arguments", 8 * index)
            if passing.kind == kinds.RECORD:
                self._take_record(argument, index, passing)
            else:
                self._take_scalar(argument, index, passing)

    def _take_scalar(self, argument: str, index: int, passing: Passing) -> None:
        if passing.kind == kinds.POINTER:
            rule, view = self.at(self.rules, 8 * RULE_WORDS * index), self.views[index]
            is_taken = self.let(
                f"call i1 @to_pointer(ptr {argument}, ptr {rule}, ptr {view}, ptr {self.number})"
            )
        else:
            is_taken = self.take_number(argument, passing, self.number)
        self.require(is_taken, "decline")
        number = self.load("double" if passing.kind == kinds.REAL else "i64", self.number)
        self.values[passing.parts[0]] = self.to_part(number, passing)

    def _take_record(self, argument: str, index: int, passing: Passing) -> None:
        ctype = self.load("ptr", argument, layout.TYPE)
        self.require(self.let(f"icmp eq ptr {ctype}, {self._ctype(index)}"), "decline")
        copy = self.copy_of(passing)
        self._copy(copy, self.load("ptr", argument, layout.CONTENTS), passing.size)
        for part in passing.parts:
            self.values[part] = copy if passing.in_memory else self.load(part.text, copy, part.offset)

    def _call(self) -> str:
        """Return the result, or the address of a struct."""
        signature, result, returned = self.signature, self.signature.result, self.signature.returned
        copy = self.copy_of(result) if result.kind == kinds.RECORD else ""
        if result.in_memory:
            self.values[result.parts[0]] = copy
        call, target = self.slot(CALL), self.load("ptr", "%self", layout.TARGET)
        self.require(self.let(f"call i1 @enter(ptr %self, ptr {call})"), "decline")
        type = returned.text
        if signature.function.type.variadic:
            type += f" ({', '.join([*[part.text for part in signature.parts[: signature.fixed]], '...'])})"
        instruction = f"call {type} {target}({self.listed(self.values)})"
        value = ""
        if returned.type is types.VOID:
            self.do(instruction)
        else:
            value = self.let(instruction)
        if copy and result.parts and not result.in_memory:
            self.store(f"[{result.room} x i8]", "zeroinitializer", copy)
            self.store(returned.text, value, copy)
        self.do(f"%news = call i1 @leave(ptr {call})")
        return copy or value

    def _make_result(self, value: str) -> str:
        result = self.signature.result
        if result.kind == kinds.NOTHING:
            self.do("call void @Py_IncRef(ptr @_Py_NoneStruct)")
            return "@_Py_NoneStruct"
        if result.kind == kinds.RECORD:
            return self._make_record(value, result)
        number = self.from_part(value, result)
        if result.kind == kinds.REAL:
            return self.let(f"call ptr @PyFloat_FromDouble(double {number})")
        if result.kind in (kinds.POINTER, kinds.STRING):  # an empty format gives None
            self.constants = (
                f'@format = private constant [2 x i8] c"{"yK"[result.kind == kinds.POINTER]}\\00"\n'
            )
            skipped = self.let(f"zext i1 {self.let(f'icmp eq i64 {number}, 0')} to i64")
            format = self.let(f"getelementptr i8, ptr @format, i64 {skipped}")
            return self.let(f"call ptr (ptr, ...) @Py_BuildValue(ptr {format}, i64 {number})")
        maker = "PyLong_FromLongLong" if result.is_signed else "PyLong_FromUnsignedLongLong"
        return self.let(
            f"call ptr @{'PyBool_FromLong' if result.kind == kinds.BOOLEAN else maker}(i64 {number})"
        )

    def _make_record(self, copy: str, result: Passing) -> str:
        record = self.let(f"call ptr @PyObject_CallNoArgs(ptr {self._ctype(len(self.signature.parameters))})")
        self.require(self.let(f"icmp ne ptr {record}, null"), "made")
        self._copy(self.load("ptr", record, layout.CONTENTS), copy, result.size)
        self.do("br label %made\nmade:")
        return record

    def _ctype(self, index: int) -> str:
        return self.load("ptr", self.rules, 8 * (RULE_WORDS * index + 1))

    def _copy(self, destination: str, source: str, size: int) -> None:
        self.do(f"call void @llvm.memcpy.p0.p0.i64(ptr {destination}, ptr {source}, i64 {size}, i1 false)")

    def _release_views(self) -> None:
        for view in self.views.values():
            self.do(f"call void @PyBuffer_Release(ptr {view})")


class _Trampolines(_Writer):
    """A callable gets numbers, and the addresses of structs. After a failure the result is zero."""

    def text(self, count: int) -> str:
        signature, returned = self.signature, self.signature.returned
        values = {part: f"%p{index}" for index, part in enumerate(signature.parts)}
        letters = self._write_body(values)
        parameters, type = self.listed(values), f"{returned.marks} {returned.text}"
        with_handler = f"{parameters}{', ' if parameters else ''}ptr %cell"
        result = ("", "void") if returned.type is types.VOID else ("%result = ", f"{returned.text} %result")
        entries = [
            f"define {type} @callback_{index}({parameters}) {{\n"
            f"%cell = getelementptr [2 x ptr], ptr @cells, i64 {index}\n"
            f"{result[0]}call {type} @call_python({with_handler})\nret {result[1]}\n}}\n"
            for index in range(count)
        ]
        return (
            f'@format = private constant [{len(letters) + 1} x i8] c"{letters}\\00"\n'
            f"@cells = global [{count} x [2 x ptr]] zeroinitializer\n"
            f"{DECLARATIONS}{_TRAMPOLINE_IMPORTS}"
            f"{self.definition(f'internal {type} @call_python({with_handler})')}{''.join(entries)}"
        )

    def _write_body(self, values: dict[Part, str]) -> str:
        """Return the format of the handler's arguments."""
        result, returned = self.signature.result, self.signature.returned
        arguments = [self._argument(passing, values) for passing in self.signature.parameters]
        size = max(result.room if result.kind == kinds.RECORD else 0, returned.type.size, 1)
        outcome = (
            values[result.parts[0]] if result.in_memory else self.slot(f"[{size} x i8]", result.alignment)
        )
        size = result.size if result.in_memory else size
        self.do(f"call void @llvm.memset.p0.i64(ptr {outcome}, i8 0, i64 {size}, i1 false)")
        self.require(self.let(f"icmp ne i32 {self.let('call i32 @Py_IsInitialized()')}, 0"), "done")
        errno = self.let("call ptr @__errno_location()")
        number, state = self.let(f"load i32, ptr {errno}"), self.let("call i32 @PyGILState_Ensure()")
        self._call_handler("".join([f", {text}" for _, text in arguments]), outcome)
        self.do(f"call void @PyGILState_Release(i32 {state})")
        self.do(f"store i32 {number}, ptr {errno}\nbr label %done\ndone:")
        self.do(
            "ret void"
            if returned.type is types.VOID
            else f"ret {returned.text} {self.load(returned.text, outcome)}"
        )
        return "".join([letter for letter, _ in arguments])

    def _argument(self, passing: Passing, values: dict[Part, str]) -> tuple[str, str]:
        if passing.kind != kinds.RECORD:
            value = self.from_part(values[passing.parts[0]], passing)
            is_real = passing.kind == kinds.REAL
            return (
                ("d", f"double {value}") if is_real else ("L" if passing.is_signed else "K", f"i64 {value}")
            )
        if passing.in_memory:
            return "K", f"ptr {values[passing.parts[0]]}"
        copy = self.copy_of(passing)
        for part in passing.parts:
            self.store(part.text, values[part], copy, part.offset)
        return "K", f"ptr {copy}"

    def _call_handler(self, arguments: str, outcome: str) -> None:
        result, callee, handler = (
            self.signature.result,
            self.load("ptr", "%cell"),
            self.load("ptr", "%cell", 8),
        )
        answer = self.let(
            f"call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr {callee}, ptr @format{arguments})"
        )
        self.require(self.let(f"icmp ne ptr {answer}, null"), "failed")
        number = outcome if result.kind == kinds.RECORD else self.slot("i64")
        if result.kind in (kinds.INTEGER, kinds.BOOLEAN, kinds.REAL):
            self.do(
                f"br i1 {self.take_number(answer, result, number)}, label %taken, label %convert\nconvert:"
            )
        if result.kind != kinds.NOTHING:
            self.require(self.let(f"call i1 @convert(ptr {handler}, ptr {answer}, ptr {number})"), "dropped")
        self.do("br label %taken\ntaken:")
        if result.kind not in (kinds.NOTHING, kinds.RECORD):
            value = self.to_part(self.load("double" if result.kind == kinds.REAL else "i64", number), result)
            self.store(result.parts[0].text, value, outcome)
        self.do(f"call void @Py_DecRef(ptr {answer})\nbr label %release\ndropped:")
        self.do(
            f"call void @report(ptr {handler})\ncall void @Py_DecRef(ptr {answer})\nbr label %release\nfailed:"
        )
        self.do(f"call void @report(ptr {handler})\nbr label %release\nrelease:")
