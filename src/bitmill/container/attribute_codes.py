"""How bitcode numbers attributes, as in LLVM's `LLVMBitCodes.h`."""

from typing import Final

from mypy_extensions import i64

# How an attribute is encoded.
FLAG: Final = 0
NUMBER: Final = 1
KEY: Final = 3
KEY_AND_VALUE: Final = 4
ABSENT_TYPE: Final = 5
TYPE: Final = 6
RANGE: Final = 7
RANGE_LIST: Final = 8

FUNCTION_POSITION: Final = 0xFFFFFFFF
RESULT_POSITION: Final = 0

# The attributes that are not strings, by their number in bitcode.
KIND_NAMES: Final = (
    b"none align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin nocapture "
    b"noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize readnone "
    b"readonly returned returns_twice signext alignstack ssp sspreq sspstrong sret sanitize_address "
    b"sanitize_thread sanitize_memory uwtable zeroext builtin cold optnone inalloca nonnull jumptable "
    b"dereferenceable dereferenceable_or_null convergent safestack argmemonly swiftself swifterror "
    b"norecurse inaccessiblememonly inaccessiblemem_or_argmemonly allocsize writeonly speculatable "
    b"strictfp sanitize_hwaddress nocf_check optforfuzzing shadowcallstack speculative_load_hardening "
    b"immarg willreturn nofree nosync sanitize_memtag preallocated nomerge null_pointer_is_valid noundef "
    b"byref mustprogress nocallback hot noprofile vscale_range swiftasync nosanitize_coverage elementtype "
    b"disable_sanitizer_instrumentation nosanitize_bounds allocalign allocptr allockind presplitcoroutine "
    b"fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable coro_only_destroy_when_complete "
    b"dead_on_unwind range sanitize_numerical_stability initializes hybrid_patchable sanitize_realtime "
    b"sanitize_realtime_blocking coro_elide_safe noext nodivergencesource sanitize_type captures "
    b"dead_on_return sanitize_alloc_token nocreateundeforpoison "
).split()


def range_words(counts: i64) -> i64:
    """Return the number of words in the two bounds of a range wider than 64 bits."""
    return (counts & 0xFFFFFFFF) + ((counts >> 32) & 0xFFFFFFFF)
