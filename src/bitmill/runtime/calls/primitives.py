"""The routines that all wrappers share, as IR: entering and leaving native code, and turning to Python."""

from bitmill.runtime.calls.conversions import NUMBERS, POINTERS
from bitmill.runtime.calls.layout import HEADER, STATE, VIEW_READ_ONLY, WRITABLE

DECLARATIONS = """
declare i1 @to_integer(ptr, i64, i64, ptr)
declare i1 @to_real(ptr, ptr)
declare i1 @to_pointer(ptr, ptr, ptr, ptr)
declare i1 @enter(ptr, ptr)
declare i1 @leave(ptr)
declare ptr @finish(ptr, ptr)
declare ptr @decline(ptr, ptr, i64, ptr)
declare i1 @convert(ptr, ptr, ptr)
declare void @report(ptr)
"""
CALL = "{ptr, ptr, ptr}"  # what `enter` leaves for `leave`: the state, the thread, and Python's thread state


def _counted(step: int) -> str:
    return "".join(
        f"%{place}.calls = load i64, ptr %{place}  %{place}.now = add i64 %{place}.calls, {step}\n"
        f"store i64 %{place}.now, ptr %{place}\n"
        for place in ("state", "thread")
    )


_CALLS = f"""
%State = type {{i64, i64}}               ; of a unit: calls under way, is closed
%Thread = type {{i64, i64, ptr, ptr}}    ; calls under way, Python's id for it, ctypes' errno, errno
%Call = type {CALL}
@thread = thread_local global %Thread zeroinitializer
!0 = !{{!"branch_weights", i32 1000, i32 1}}
@failures = external global i64
@get_errno = global ptr null
@spare_errno = internal global i32 0
@errno_key = private constant [20 x i8] c"ctypes.error_object\\00"
@call_name = private constant [9 x i8] c"__call__\\00"
@returned_name = private constant [10 x i8] c"_returned\\00"

declare ptr @__errno_location()
declare i64 @PyThreadState_GetID(ptr)
declare ptr @PyThreadState_GetDict()
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare ptr @PyDict_GetItemString(ptr, ptr)
declare ptr @PyCapsule_GetName(ptr)
declare ptr @PyCapsule_GetPointer(ptr, ptr)
declare ptr @PyObject_CallNoArgs(ptr)
declare ptr @PyObject_CallMethod(ptr, ptr, ptr, ...)
declare ptr @PyObject_GetAttrString(ptr, ptr)
declare ptr @PyObject_Vectorcall(ptr, ptr, i64, ptr)
declare ptr @llvm.threadlocal.address.p0(ptr)
declare void @PyErr_Clear()
declare void @Py_DecRef(ptr)

; ctypes keeps a thread's errno in a capsule, which its get_errno makes.
define internal ptr @find_errno() {{
  %get = load ptr, ptr @get_errno
  %number = call ptr @PyObject_CallNoArgs(ptr %get)
  call void @Py_DecRef(ptr %number)
  call void @PyErr_Clear()
  %locals = call ptr @PyThreadState_GetDict()
  %capsule = call ptr @PyDict_GetItemString(ptr %locals, ptr @errno_key)
  %absent = icmp eq ptr %capsule, null
  br i1 %absent, label %none, label %found
found:
  %name = call ptr @PyCapsule_GetName(ptr %capsule)
  %cell = call ptr @PyCapsule_GetPointer(ptr %capsule, ptr %name)
  ret ptr %cell
none:
  ret ptr @spare_errno
}}

; Count the call, release the GIL and set errno, unless the unit is closed.
define i1 @enter(ptr %self, ptr %call) {{
  %state.at = getelementptr i8, ptr %self, i64 {STATE}
  %state = load ptr, ptr %state.at
  %closed.at = getelementptr %State, ptr %state, i32 0, i32 1
  %closed = load i64, ptr %closed.at
  %open = icmp eq i64 %closed, 0
  br i1 %open, label %count, label %refuse, !prof !0
count:
  %thread = call ptr @llvm.threadlocal.address.p0(ptr @thread)
  {_counted(1)}
  %python = call ptr @PyEval_SaveThread()
  %with.state = insertvalue %Call poison, ptr %state, 0
  %with.thread = insertvalue %Call %with.state, ptr %thread, 1
  %whole = insertvalue %Call %with.thread, ptr %python, 2
  store %Call %whole, ptr %call
  %id = call i64 @PyThreadState_GetID(ptr %python)
  %id.at = getelementptr %Thread, ptr %thread, i32 0, i32 1
  %known = load i64, ptr %id.at
  %same = icmp eq i64 %id, %known
  br i1 %same, label %go, label %learn, !prof !0
learn:
  call void @learn_thread(ptr %thread, ptr %python, i64 %id)
  br label %go
go:
  %fields = load %Thread, ptr %thread
  %cell = extractvalue %Thread %fields, 2
  %errno = extractvalue %Thread %fields, 3
  %number = load i32, ptr %cell
  store i32 %number, ptr %errno
  ret i1 true
refuse:
  ret i1 false
}}

define internal void @learn_thread(ptr %thread, ptr %python, i64 %id) {{
  call void @PyEval_RestoreThread(ptr %python)
  %cell = call ptr @find_errno()
  call ptr @PyEval_SaveThread()
  %errno = call ptr @__errno_location()
  %old = load %Thread, ptr %thread
  %with.id = insertvalue %Thread %old, i64 %id, 1
  %with.cell = insertvalue %Thread %with.id, ptr %cell, 2
  %new = insertvalue %Thread %with.cell, ptr %errno, 3
  store %Thread %new, ptr %thread
  ret void
}}

; Undo that. Return whether Python must hear of it: a callback has failed, or the unit was closed meanwhile.
define i1 @leave(ptr %call) {{
  %whole = load %Call, ptr %call
  %state = extractvalue %Call %whole, 0
  %thread = extractvalue %Call %whole, 1
  %saved = extractvalue %Call %whole, 2
  %fields = load %Thread, ptr %thread
  %cell = extractvalue %Thread %fields, 2
  %errno = extractvalue %Thread %fields, 3
  %number = load i32, ptr %errno
  store i32 %number, ptr %cell
  call void @PyEval_RestoreThread(ptr %saved)
  {_counted(-1)}
  %closed.at = getelementptr %State, ptr %state, i32 0, i32 1
  %closed = load i64, ptr %closed.at
  %failures = load i64, ptr @failures
  %either = or i64 %closed, %failures
  %news = icmp ne i64 %either, 0
  ret i1 %news
}}

; Tell Python, and return the call's result unless it has something to raise.
define ptr @finish(ptr %self, ptr %result) {{
  %raising = icmp eq ptr %result, null
  br i1 %raising, label %done, label %ask
ask:
  %answer = call ptr (ptr, ptr, ptr, ...) @PyObject_CallMethod(ptr %self, ptr @returned_name, ptr null)
  call void @Py_DecRef(ptr %answer)
  %raised = icmp eq ptr %answer, null
  br i1 %raised, label %fail, label %done
fail:
  call void @Py_DecRef(ptr %result)
  ret ptr null
done:
  ret ptr %result
}}

; Leave a call to Python.
define ptr @decline(ptr %self, ptr %arguments, i64 %count, ptr %keywords) {{
  %method = call ptr @PyObject_GetAttrString(ptr %self, ptr @call_name)
  %absent = icmp eq ptr %method, null
  br i1 %absent, label %fail, label %call
call:
  %result = call ptr @PyObject_Vectorcall(ptr %method, ptr %arguments, i64 %count, ptr %keywords)
  call void @Py_DecRef(ptr %method)
  ret ptr %result
fail:
  ret ptr null
}}
"""

_CALLBACKS = """
@convert_name = private constant [8 x i8] c"convert\\00"
@report_name = private constant [7 x i8] c"report\\00"
@object_and_address = private constant [5 x i8] c"(OK)\\00"
@one_object = private constant [4 x i8] c"(O)\\00"
declare void @PyErr_Fetch(ptr, ptr, ptr)
declare void @PyErr_NormalizeException(ptr, ptr, ptr)
declare i32 @PyException_SetTraceback(ptr, ptr)
declare void @PyErr_WriteUnraisable(ptr)
declare i32 @Py_GetRecursionLimit()
declare void @Py_SetRecursionLimit(i32)

; Have a callback's handler store a result.
define i1 @convert(ptr %handler, ptr %answer, ptr %out) {
  %none = call ptr (ptr, ptr, ptr, ...) @PyObject_CallMethod(
    ptr %handler, ptr @convert_name, ptr @object_and_address, ptr %answer, ptr %out)
  call void @Py_DecRef(ptr %none)
  %stored = icmp ne ptr %none, null
  ret i1 %stored
}

define internal void @change_depth(i32 %change) {
  %old = call i32 @Py_GetRecursionLimit()
  %new = call i32 @llvm.sadd.sat.i32(i32 %old, i32 %change)
  call void @Py_SetRecursionLimit(i32 %new)
  ret void
}

; Hand the present exception to a callback's handler, or if that will not keep it, to sys.unraisablehook.
; It may be a RecursionError, so the handler is given some more depth.
define void @report(ptr %handler) {
  %type.at = alloca ptr
  %error.at = alloca ptr
  %trace.at = alloca ptr
  call void @PyErr_Fetch(ptr %type.at, ptr %error.at, ptr %trace.at)
  call void @PyErr_NormalizeException(ptr %type.at, ptr %error.at, ptr %trace.at)
  %type = load ptr, ptr %type.at
  %error = load ptr, ptr %error.at
  %trace = load ptr, ptr %trace.at
  %untraced = icmp eq ptr %trace, null
  %trace.or.none = select i1 %untraced, ptr @_Py_NoneStruct, ptr %trace
  call i32 @PyException_SetTraceback(ptr %error, ptr %trace.or.none)
  call void @change_depth(i32 50)
  %none = call ptr (ptr, ptr, ptr, ...) @PyObject_CallMethod(ptr %handler, ptr @report_name, ptr @one_object, ptr %error)
  %refused = icmp eq ptr %none, null
  br i1 %refused, label %write, label %done
write:
  call void @PyErr_WriteUnraisable(ptr %handler)
  br label %done
done:
  call void @change_depth(i32 -50)
  call void @Py_DecRef(ptr %none)
  call void @Py_DecRef(ptr %type)
  call void @Py_DecRef(ptr %error)
  call void @Py_DecRef(ptr %trace)
  ret void
}
"""

# A class with a `__getattr__` makes every look-up take about as long as a call through a wrapper.
_ATTRIBUTES = f"""
@usual_getattr = global ptr null
declare ptr @PyDict_GetItemWithError(ptr, ptr)
declare void @Py_IncRef(ptr)

; The object's slots are a dictionary of attributes that never change, and the name and the value last found there.
define ptr @get_attribute(ptr %self, ptr %name) {{
entry:
  %known.at = getelementptr i8, ptr %self, i64 {HEADER}
  %name.at = getelementptr ptr, ptr %known.at, i64 1
  %value.at = getelementptr ptr, ptr %known.at, i64 2
  %last.name = load ptr, ptr %name.at
  %last.value = load ptr, ptr %value.at
  %again = icmp eq ptr %name, %last.name
  br i1 %again, label %give, label %check
check:
  %known = load ptr, ptr %known.at
  %unset = icmp eq ptr %known, null
  br i1 %unset, label %usual, label %search
search:
  %found = call ptr @PyDict_GetItemWithError(ptr %known, ptr %name)
  %absent = icmp eq ptr %found, null
  br i1 %absent, label %usual, label %remember
remember:
  call void @Py_IncRef(ptr %name)
  call void @Py_IncRef(ptr %found)
  store ptr %name, ptr %name.at
  store ptr %found, ptr %value.at
  call void @Py_DecRef(ptr %last.name)
  call void @Py_DecRef(ptr %last.value)
  br label %give
give:
  %value = phi ptr [%last.value, %entry], [%found, %remember]
  %references = load i64, ptr %value    ; a function is never immortal
  %more = add i64 %references, 1
  store i64 %more, ptr %value
  ret ptr %value
usual:
  %getattr = load ptr, ptr @usual_getattr
  %other = tail call ptr %getattr(ptr %self, ptr %name)
  ret ptr %other
}}
"""

# ctypes offers every object's memory for writing.
_CONSTANTS = f"""
@usual_get_buffer = global ptr null
@PyExc_BufferError = external global ptr
@complaint = private constant [29 x i8] c"a constant cannot be changed\\00"
declare void @PyErr_SetString(ptr, ptr)

define i32 @get_constant_buffer(ptr %self, ptr %view, i32 %flags) {{
  %flag = and i32 %flags, {WRITABLE}
  %reads = icmp eq i32 %flag, 0
  br i1 %reads, label %give, label %refuse
give:
  %usual = load ptr, ptr @usual_get_buffer
  %status = call i32 %usual(ptr %self, ptr %view, i32 %flags)
  %read.only = getelementptr i8, ptr %view, i64 {VIEW_READ_ONLY}
  store i32 1, ptr %read.only
  ret i32 %status
refuse:
  %kind = load ptr, ptr @PyExc_BufferError
  call void @PyErr_SetString(ptr %kind, ptr @complaint)
  ret i32 -1
}}
"""

PRIMITIVES = _CALLS + _CALLBACKS + _ATTRIBUTES + _CONSTANTS + NUMBERS + POINTERS
