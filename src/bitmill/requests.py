"""All that a module can ask of LLVM 22's X86 and AArch64 back ends beside its code, and what bitmill does about it.

A row is a verdict with its text, and then the names that it covers, indented:

    honoured: what is done
    harmless: why the code is right without it
    refused: the construct as its user knows it, for the error

`name!=a|b` is refused unless its value is `a` or `b`. LLVM ignores a name that it does not know, and so does
bitmill, unless the row `*` covers it. The tables are text so that importing them builds nothing. The tests
compare them with LLVM's headers. Each target's `requests.py` has the table of its features.
"""

from typing import Final, final

from bitmill.errors import printable

HONOURED: Final = b"honoured"
HARMLESS: Final = b"harmless"
REFUSED: Final = b"refused"

_ANY_OTHER: Final = b"*"


@final
class Requests:
    """One table. `kind` says what its names are, in an error."""

    def __init__(self, kind: str, text: bytes) -> None:
        self._kind = kind
        self.text = text
        self._names: dict[bytes, list[bytes]] = {}  # by verdict
        self._refused: dict[bytes, tuple[bytes, list[bytes]]] | None = None

    def rows(self, verdict: bytes) -> list[tuple[bytes, bytes]]:
        """Return each name that has this verdict, with its row's text."""
        found: list[tuple[bytes, bytes]] = []
        text = b""
        for line in self.text.split(b"\n"):
            if not line.startswith(b" "):
                text = line[len(verdict) + 2 :] if line.startswith(verdict) else b""
            elif text:
                found += [(name.strip(), text) for name in line.split(b",") if name]
        return found

    def names(self, verdict: bytes) -> list[bytes]:
        """Return the names that have this verdict."""
        if verdict not in self._names:
            self._names[verdict] = [name.partition(b"!=")[0] for name, _ in self.rows(verdict)]
        return list(self._names[verdict])

    def acted_on(self) -> list[bytes]:
        """Return the names that a reader must not skip."""
        return self.names(HONOURED) + self.names(REFUSED)

    def refusal(self, name: bytes, value: bytes = b"") -> str:
        """Describe a request for an error if it is refused. Otherwise return nothing."""
        refused = self._refused if self._refused is not None else self._index()
        row = refused.get(name)
        if row is None and _ANY_OTHER in refused and name not in self.names(HONOURED) + self.names(HARMLESS):
            row = refused[_ANY_OTHER]
        if row is None or value in row[1]:
            return ""
        return f"{row[0].decode()} ({self._kind} '{printable(name)}')"

    def _index(self) -> dict[bytes, tuple[bytes, list[bytes]]]:
        refused: dict[bytes, tuple[bytes, list[bytes]]] = {}
        for entry, construct in self.rows(REFUSED):
            name, _, accepted = entry.partition(b"!=")
            refused[name] = (construct, accepted.split(b"|") if accepted else [])
        self._refused = refused
        return refused


# Of a function that is compiled, of its parameters and result, and of a variable.
ATTRIBUTES: Final = Requests(
    "attribute",
    b"""
honoured: arguments and results are placed and extended as LLVM does it
    align, alignstack, byval, elementtype, nest, signext, sret, zeroext
honoured: selects the subtarget
    target-cpu, target-features
honoured: shapes the frame
    frame-pointer, naked, noredzone, returns_twice, stackrealign
honoured: the stack protector, for the functions and in the layout that LLVM chooses
    ssp, sspreq, sspstrong, stack-protector-buffer-size
honoured: branch protection
    branch-target-enforcement, nocf_check, sign-return-address
honoured: restricts selection
    disable-tail-calls, no-builtins, no-jump-tables, nobuiltin, noimplicitfloat
honoured: library calls stay calls; the constrained intrinsics carry the rest of the demand
    strictfp
honoured: guides layout and the choice of instructions
    cold, minsize, noreturn, nounwind, optsize
honoured: on x86-64 the call goes through the global offset table; a stub on AArch64 reaches the same function
    nonlazybind
honoured: calls of the profiler (-pg, -mfentry, -finstrument-functions-after-inlining)
    fentry-call, instrument-function-entry-inlined, instrument-function-exit-inlined
honoured: no-operations round the entry, and a list of them (-fpatchable-function-entry)
    patchable-function-entry, patchable-function-entry-section, patchable-function-prefix
honoured: registers are cleared before each return and tail call (-fzero-call-used-regs)
    zero-call-used-regs
honoured: names the section (#pragma clang section)
    bss-section, data-section, implicit-section-name, relro-section, rodata-section
harmless: the conventions that are compiled give it no meaning
    byref, inreg, noext
harmless: a fact or a promise, which only allows other code
    allocalign, allockind, allocptr, allocsize, alloc-family, argmemonly, captures, dead_on_return,
    dead_on_unwind, dereferenceable, dereferenceable_or_null, immarg, inaccessiblememonly,
    inaccessiblemem_or_argmemonly, initializes, memory, mustprogress, noalias, nocallback, nocapture,
    nocreateundeforpoison, nofpclass, nofree, nonnull, norecurse, nosync, noundef, range, readnone, readonly,
    returned, speculatable, vscale_range, willreturn, writable, writeonly
harmless: allows less exact arithmetic, or describes the mode that the program sets
    approx-func-fp-math, denormal-fp-math, denormal-fp-math-f32, less-precise-fpmad, no-infs-fp-math,
    no-nans-fp-math, no-signed-zeros-fp-math, no-trapping-math, reciprocal-estimates, unsafe-fp-math
harmless: steers passes that ran before the bitcode was written
    alwaysinline, builtin, coro_elide_safe, coro_only_destroy_when_complete,
    disable_sanitizer_instrumentation, fmv-features, inlinehint, noinline, noprofile, nosanitize_bounds,
    nosanitize_coverage, optforfuzzing, presplitcoroutine, profile-sample-accurate, sanitize_address,
    sanitize_alloc_token, sanitize_hwaddress, sanitize_memory, sanitize_numerical_stability,
    sanitize_realtime, sanitize_realtime_blocking, sanitize_thread, sanitize_type, skipprofile,
    use-sample-profile
honoured: the call is never shared with another path
    nomerge
harmless: changes only speed, or how easily the code is debugged
    hot, min-legal-vector-width, no-inline-line-tables, nooutline, optdebug, optnone,
    prefer-vector-width, tune-cpu
harmless: concerns threads that run in lockstep, as on a GPU
    convergent, nodivergencesource, noduplicate
harmless: bitmill always does what it asks for
    guarded-control-stack, indirect-tls-seg-refs, null_pointer_is_valid, uwtable
harmless: it lets LLVM misalign objects, which bitmill never does
    no-realign-stack
harmless: a warning about the size of LLVM's own frame
    warn-stack-size
harmless: LLVM ignores it on Linux
    allow_direct_access_in_hot_patch_function, hybrid_patchable, jumptable, loader-replaceable,
    marked_for_windows_hot_patching, no-stack-arg-probe
harmless: only adjusts something that is refused
    xray-ignore-loops, xray-log-args, xray-skip-entry, xray-skip-exit
refused: an argument for Windows or Swift
    inalloca, preallocated, swiftasync, swifterror, swiftself
refused: -finstrument-functions without LLVM's passes
    instrument-function-entry, instrument-function-exit
refused: -fxray-instrument
    function-instrument!=xray-never, xray-instruction-threshold
refused: -fms-hotpatch
    patchable-function
refused: -fsplit-stack
    split-stack
refused: a stack probe function of the program's own
    probe-stack!=inline-asm|__rust_probestack|__zig_probe_stack
refused: this -mstack-probe-size
    stack-probe-size!=4096|8192|16384|32768|65536
refused: -fsanitize=safe-stack
    safestack
refused: -fsanitize=shadow-call-stack
    shadowcallstack
refused: -fsanitize=memtag
    sanitize_memtag
refused: -mspeculative-load-hardening
    speculative_load_hardening
refused: -mfunction-return=thunk-extern
    fn_ret_thunk_extern
refused: -msoft-float
    use-soft-float!=false
refused: an interrupt handler
    interrupt
refused: a function that saves every register
    no_caller_saved_registers
refused: a function that saves no register
    no_callee_saved_registers
refused: -mbranch-protection=pac-ret+b-key
    sign-return-address-key!=a_key
refused: -mbranch-protection=pac-ret+pc
    branch-protection-pauth-lr!=false
refused: pointer authentication with -fptrauth-*
    aarch64-jump-table-hardening, ptrauth-auth-traps, ptrauth-calls, ptrauth-indirect-gotos, ptrauth-returns
refused: a function that uses the streaming mode or the state of SME
    aarch64_pstate_sm_body, aarch64_pstate_sm_compatible, aarch64_pstate_sm_enabled,
    aarch64_za_state_agnostic, aarch64_in_za, aarch64_inout_za, aarch64_new_za, aarch64_out_za,
    aarch64_preserves_za, aarch64_in_zt0, aarch64_inout_zt0, aarch64_new_zt0, aarch64_out_zt0,
    aarch64_preserves_zt0, aarch64_pstate_za_new, aarch64_pstate_za_preserved, aarch64_pstate_za_shared
""",
)

# What else the attributes of a call or of its callee ask of the caller.
CALL_ATTRIBUTES: Final = Requests(
    "attribute",
    b"""
honoured: a call that can be reached is reported (the error and warning attributes of C)
    dontcall-error, dontcall-warn
honoured: a trap calls that function (-ftrap-function)
    trap-func-name
refused: a call of a function that saves no register
    no_callee_saved_registers
refused: a call of a function in the streaming mode of SME
    aarch64_pstate_sm_enabled
""",
)

# By their names in LLVM's assembly language, or `cc` and the number for those that have none.
CONVENTIONS: Final = Requests(
    "calling convention",
    b"""
honoured: on both targets
    ccc, coldcc, fastcc, preserve_mostcc, preserve_nonecc, tailcc, win64cc
honoured: on x86-64, where it is the C convention
    x86_64_sysvcc
refused: __attribute__((preserve_all))
    preserve_allcc
refused: __attribute__((vectorcall))
    x86_vectorcallcc
refused: __attribute__((regcall))
    x86_regcallcc
refused: __attribute__((interrupt))
    x86_intrcc
refused: __attribute__((aarch64_vector_pcs))
    aarch64_vector_pcs
refused: __attribute__((aarch64_sve_pcs))
    aarch64_sve_vector_pcs
refused: a Swift function
    swiftcc, swifttailcc
refused: a function for another language or system
    *
""",
)

OPERAND_BUNDLES: Final = Requests(
    "operand bundle",
    b"""
harmless: an assumption, which only allows other code
    align, cold, dereferenceable, dereferenceable_or_null, ignore, nonnull, noundef, separate_storage
refused: -fsanitize=kcfi
    kcfi
refused: pointer authentication with -fptrauth-*
    deactivation-symbol, ptrauth
refused: a call with state for a garbage collector or a virtual machine
    deopt, gc-live, gc-transition
refused: a call for Windows
    cfguardtarget, funclet, preallocated
refused: a call with extra operands
    *
""",
)

MODULE_FLAGS: Final = Requests(
    "module flag",
    b"""
honoured: decides how thread-local variables are reached
    PIE Level
honoured: which variables the medium and large code models reach through the global offset table
    Large Data Threshold
honoured: branch protection, and the note that announces it
    branch-target-enforcement, cf-protection-branch, cf-protection-return, guarded-control-stack,
    sign-return-address, sign-return-address-all
harmless: the code is position-independent, and `dso_local` says which symbols may be interposed
    direct-access-external-data, PIC Level, SemanticInterposition
harmless: a call through a stub reaches the same function
    RtLibUseGOT
harmless: a default for functions that LLVM's passes make, which then carry the attribute
    frame-pointer, function_return_thunk_extern, uwtable
harmless: allows an omission, or changes only speed
    CG Profile, CSProfileSummary, MaxTLSAlign, ProfileSummary, SkipRaxSetup
harmless: describes the C library to the optimiser
    wchar_size
honoured: they say whether there is debug information, and in which version of DWARF to write it
    Debug Info Version, Dwarf Version
harmless: the debug information is written as 32-bit DWARF
    CodeView, DWARF64
harmless: LLVM ignores it on these targets
    cfguard, eh-asynch, ehcontguard, import-call-optimization, ms-kernel, no-stack-arg-probe, target-abi,
    winx64-eh-unwindv2
harmless: only adjusts something that is refused
    indirect_branch_cs_prefix, kcfi-arity, kcfi-offset
refused: -mcmodel=kernel
    Code Model!=0|1|3|4
refused: -mstack-alignment
    override-stack-alignment!=0|16
refused: this -mstack-probe-size
    stack-probe-size!=4096|8192|16384|32768|65536
refused: a stack probe function of the program's own
    probe-stack!=inline-asm
refused: -mstack-protector-guard
    stack-protector-guard, stack-protector-guard-offset, stack-protector-guard-reg,
    stack-protector-guard-symbol
refused: -fsanitize=kcfi
    kcfi!=0
refused: -mbranch-protection=pac-ret+b-key
    sign-return-address-with-bkey!=0
refused: -mbranch-protection=pac-ret+pc
    branch-protection-pauth-lr!=0
refused: pointer authentication with -fptrauth-*
    aarch64-elf-pauthabi-platform!=268435458, aarch64-elf-pauthabi-version!=0, ptrauth-elf-got!=0,
    ptrauth-init-fini!=0, ptrauth-sign-personality!=0
refused: Objective-C or Swift image information
    Objective-C Image Info Section
""",
)

NAMED_METADATA: Final = Requests(
    "metadata",
    b"""
honoured: see MODULE_FLAGS
    llvm.module.flags
honoured: an object lists the libraries for the linker, and other outputs are linked with them
    llvm.dependent-libraries
honoured: the section of -frecord-command-line
    llvm.commandline
harmless: at most it goes into the debug information, and the code is right without it
    llvm.dbg.cu, llvm.pseudo_probe_desc
harmless: a remark on the compiler, which no program or linker reads
    llvm.ident, llvm.stats
harmless: no linker for Linux reads the section that it makes
    llvm.linker.options
""",
)

# Attached to a function or a variable.
GLOBAL_METADATA: Final = Requests(
    "metadata",
    b"""
honoured: the words of -fsanitize=function lie before the function
    func_sanitize
honoured: a variable's section is kept if and only if that of the other global is
    associated
honoured: the linker leaves a variable's section out
    exclude
harmless: at most it goes into the debug information, and the code is right without it
    dbg
harmless: changes only speed
    prof, section_prefix
harmless: steers passes that ran before the bitcode was written
    callback, type, vcall_visibility
harmless: LLVM ignores it on Linux
    implicit.ref
refused: -fsanitize=kcfi
    kcfi_type
refused: -fexperimental-sanitize-metadata
    pcsections
refused: a symbol that stands for a number
    absolute_symbol
""",
)

INSTRUCTION_METADATA: Final = Requests(
    "metadata",
    b"""
honoured: branch weights give the frequencies
    prof
honoured: the access bypasses the cache where the target has an instruction for that
    nontemporal
harmless: a fact or a promise, which only allows other code
    alias.scope, align, callees, captures, dereferenceable, dereferenceable_or_null, fpmath,
    invariant.group, invariant.load, llvm.access.group, llvm.mem.parallel_loop_access, mmra, noalias,
    noalias.addrspace, nofree, nonnull, noundef, range, tbaa, tbaa.struct
harmless: changes only speed
    irr_loop, llvm.loop, unpredictable
harmless: steers passes that ran before the bitcode was written
    alloc_token, annotation, callsite, coro.outside.frame, memprof, nosanitize
harmless: at most it goes into the debug information, and the code is right without it
    dbg, DIAssignID, srcloc
harmless: LLVM acts on it only under an option of llc, or for another target
    callee_type, llvm.preserve.access.index, make.implicit
harmless: the pass that attaches it also marks the function, which is refused
    pcsections
""",
)

# The last word of a Linux triple, without its version.
ENVIRONMENTS: Final = Requests(
    "environment",
    b"""
honoured: glibc, which is also assumed where the triple names no library
    gnu, unknown
honoured: objects that call only what that C library has; they are not linked
    android, musl
refused: an ABI with 32-bit pointers
    gnu_ilp32, gnux32, muslx32
refused: this C library or ABI
    *
""",
)
