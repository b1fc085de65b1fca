"""The routines that convert the usual arguments, as IR.

Each takes only what it can without running Python code. It returns false for the rest, which then goes to `Function.__call__`.
"""

from bitmill.runtime.calls.layout import (
    ARRAY_DTYPE,
    ARRAY_FLAGS,
    BYTES_CONTENTS,
    C_CONTIGUOUS,
    CONTENTS,
    DTYPE_LETTER,
    DTYPE_ORDER,
    FIRST_LETTER,
    LETTERS,
    LONG_SUBCLASS,
    TAKES_READ_ONLY,
    TYPE,
    TYPE_FLAGS,
    VIEW_FORMAT,
    WRITABLE_WITH_FORMAT,
    WRITEABLE,
)

NUMBERS = f"""
@PyFloat_Type = external global i8
declare i64 @PyLong_AsLongLongAndOverflow(ptr, ptr)

define i1 @to_integer(ptr %object, i64 %least, i64 %most, ptr %out) {{
  %overflow.at = alloca i32
  %type.at = getelementptr i8, ptr %object, i64 {TYPE}
  %type = load ptr, ptr %type.at
  %flags.at = getelementptr i8, ptr %type, i64 {TYPE_FLAGS}
  %flags = load i64, ptr %flags.at
  %flag = and i64 %flags, {LONG_SUBCLASS}
  %other = icmp eq i64 %flag, 0
  br i1 %other, label %no, label %read
read:
  %number = call i64 @PyLong_AsLongLongAndOverflow(ptr %object, ptr %overflow.at)
  store i64 %number, ptr %out
  %overflow = load i32, ptr %overflow.at
  %exact = icmp eq i32 %overflow, 0
  %above = icmp sge i64 %number, %least
  %below = icmp sle i64 %number, %most
  %within = and i1 %above, %below
  %fits = and i1 %exact, %within
  ret i1 %fits
no:
  ret i1 false
}}

define i1 @to_real(ptr %object, ptr %out) {{
  %type.at = getelementptr i8, ptr %object, i64 {TYPE}
  %type = load ptr, ptr %type.at
  %is.float = icmp eq ptr %type, @PyFloat_Type
  br i1 %is.float, label %float, label %other
float:
  %value.at = getelementptr i8, ptr %object, i64 {CONTENTS}
  %value = load double, ptr %value.at
  store double %value, ptr %out
  ret i1 true
other:
  %is.integer = call i1 @to_integer(ptr %object, i64 {-1 << 63}, i64 {(1 << 63) - 1}, ptr %out)
  %integer = load i64, ptr %out
  %converted = sitofp i64 %integer to double
  store double %converted, ptr %out
  ret i1 %is.integer
}}
"""

POINTERS = f"""
@_Py_NoneStruct = external global i8
@PyBytes_Type = external global i8
@PyByteArray_Type = external global i8
@ndarray_type = global ptr null
@array_type = global ptr null
declare i32 @PyObject_GetBuffer(ptr, ptr, i32)

define internal i1 @takes_letter(i64 %rule, ptr %letter.at) {{
  %letter = load i8, ptr %letter.at
  %wide = zext i8 %letter to i64
  %index = sub i64 %wide, {FIRST_LETTER}
  %known = icmp ult i64 %index, {LETTERS}
  %shifted = lshr i64 %rule, %index
  %bit = trunc i64 %shifted to i1
  %takes = select i1 %known, i1 %bit, i1 false
  ret i1 %takes
}}

; The rule is followed by a ctypes type whose instances are taken. A buffer that may be resized is held in the view.
define i1 @to_pointer(ptr %object, ptr %rule.at, ptr %view, ptr %out) {{
  %type.at = getelementptr i8, ptr %object, i64 {TYPE}
  %type = load ptr, ptr %type.at
  %rule = load i64, ptr %rule.at
  %read.flag = and i64 %rule, {TAKES_READ_ONLY}
  %only.reads = icmp ne i64 %read.flag, 0
  %ndarray = load ptr, ptr @ndarray_type
  %is.ndarray = icmp eq ptr %type, %ndarray
  br i1 %is.ndarray, label %numpy, label %try.none
numpy:
  %flags.at = getelementptr i8, ptr %object, i64 {ARRAY_FLAGS}
  %flags = load i32, ptr %flags.at
  %needed = select i1 %only.reads, i32 {C_CONTIGUOUS}, i32 {C_CONTIGUOUS | WRITEABLE}
  %present = and i32 %flags, %needed
  %usable = icmp eq i32 %present, %needed
  %dtype.at = getelementptr i8, ptr %object, i64 {ARRAY_DTYPE}
  %dtype = load ptr, ptr %dtype.at
  %order.at = getelementptr i8, ptr %dtype, i64 {DTYPE_ORDER}
  %order = load i8, ptr %order.at
  %native = icmp ne i8 %order, {ord(">")}
  %letter.at = getelementptr i8, ptr %dtype, i64 {DTYPE_LETTER}
  %suits = call i1 @takes_letter(i64 %rule, ptr %letter.at)
  %plain = and i1 %usable, %native
  %taken = and i1 %plain, %suits
  br i1 %taken, label %contents, label %no
try.none:
  store ptr null, ptr %out
  %is.none = icmp eq ptr %object, @_Py_NoneStruct
  br i1 %is.none, label %yes, label %try.bytes
try.bytes:
  %is.bytes = icmp eq ptr %type, @PyBytes_Type
  br i1 %is.bytes, label %bytes, label %try.ctypes
bytes:
  %characters = getelementptr i8, ptr %object, i64 {BYTES_CONTENTS}
  store ptr %characters, ptr %out
  ret i1 %only.reads
try.ctypes:
  %ctype.at = getelementptr i64, ptr %rule.at, i64 1
  %ctype = load ptr, ptr %ctype.at
  %is.ctype = icmp eq ptr %type, %ctype
  br i1 %is.ctype, label %contents, label %try.buffer
contents:
  %memory.at = getelementptr i8, ptr %object, i64 {CONTENTS}
  %memory = load ptr, ptr %memory.at
  store ptr %memory, ptr %out
  br label %yes
try.buffer:
  %array = load ptr, ptr @array_type
  %is.array = icmp eq ptr %type, %array
  %is.raw = icmp eq ptr %type, @PyByteArray_Type
  %is.buffer = or i1 %is.array, %is.raw
  br i1 %is.buffer, label %buffer, label %address
buffer:
  %status = call i32 @PyObject_GetBuffer(ptr %object, ptr %view, i32 {WRITABLE_WITH_FORMAT})
  %start = load ptr, ptr %view
  store ptr %start, ptr %out
  br i1 %is.raw, label %yes, label %format
format:
  %format.at = getelementptr i8, ptr %view, i64 {VIEW_FORMAT}
  %letters = load ptr, ptr %format.at
  %matches = call i1 @takes_letter(i64 %rule, ptr %letters)
  ret i1 %matches
address:
  %is.address = call i1 @to_integer(ptr %object, i64 {-1 << 63}, i64 {(1 << 63) - 1}, ptr %out)
  ret i1 %is.address
yes:
  ret i1 true
no:
  ret i1 false
}}
"""
