"""The words that stand for numbers in debug information: DWARF's, and LLVM's own."""

from typing import Final

from bitmill.container.text.names import enumeration

_NUMBERED_OPERATIONS: Final = {b"DW_OP_lit": 0x30, b"DW_OP_reg": 0x50, b"DW_OP_breg": 0x70}
_REGISTERS: Final = 32
_FAMILIES: Final = {
    b"DW_TAG_": (
        b"null array_type class_type entry_point enumeration_type formal_parameter imported_declaration=0x8 "
        b"label=0xa lexical_block member=0xd pointer_type=0xf reference_type compile_unit string_type "
        b"structure_type subroutine_type=0x15 typedef union_type unspecified_parameters variant common_block "
        b"common_inclusion inheritance inlined_subroutine module ptr_to_member_type set_type subrange_type "
        b"with_stmt access_declaration base_type catch_block const_type constant enumerator file_type friend "
        b"namelist namelist_item packed_type subprogram template_type_parameter template_value_parameter "
        b"thrown_type try_block variant_part variable volatile_type dwarf_procedure restrict_type "
        b"interface_type namespace imported_module unspecified_type partial_unit imported_unit "
        b"condition=0x3f shared_type type_unit rvalue_reference_type template_alias coarray_type "
        b"generic_subrange dynamic_type atomic_type call_site call_site_parameter skeleton_unit "
        b"immutable_type MIPS_loop=0x4081 format_label=0x4101 function_template class_template GNU_BINCL "
        b"GNU_EINCL GNU_template_template_param GNU_template_parameter_pack GNU_formal_parameter_pack "
        b"GNU_call_site GNU_call_site_parameter APPLE_property=0x4200 SUN_function_template "
        b"SUN_class_template SUN_struct_template SUN_union_template SUN_indirect_inheritance SUN_codeflags "
        b"SUN_memop_info SUN_omp_child_func SUN_rtti_descriptor SUN_dtor_info SUN_dtor SUN_f90_interface "
        b"SUN_fortran_vax_structure SUN_hi=0x42ff LLVM_ptrauth_type ALTIUM_circ_type=0x5101 "
        b"ALTIUM_mwa_circ_type ALTIUM_rev_carry_type ALTIUM_rom=0x5111 LLVM_annotation=0x6000 "
        b"GHS_namespace=0x8004 GHS_using_namespace GHS_using_declaration GHS_template_templ_param "
        b"UPC_shared_type=0x8765 UPC_strict_type UPC_relaxed PGI_kanji_type=0xa000 "
        b"PGI_interface_block=0xa020 BORLAND_property=0xb000 BORLAND_Delphi_string "
        b"BORLAND_Delphi_dynamic_array BORLAND_Delphi_set BORLAND_Delphi_variant"
    ),
    b"DW_ATE_": (
        b"address=0x1 boolean complex_float float signed signed_char unsigned unsigned_char imaginary_float "
        b"packed_decimal numeric_string edited signed_fixed unsigned_fixed decimal_float UTF UCS ASCII "
        b"HP_complex_float=0x81 HP_float128 HP_complex_float128 HP_floathpintel HP_imaginary_float90 "
        b"HP_imaginary_float128"
    ),
    b"DW_LANG_": (
        b"C89=0x1 C Ada83 C_plus_plus Cobol74 Cobol85 Fortran77 Fortran90 Pascal83 Modula2 Java C99 Ada95 "
        b"Fortran95 PLI ObjC ObjC_plus_plus UPC D Python OpenCL Go Modula3 Haskell C_plus_plus_03 "
        b"C_plus_plus_11 OCaml Rust C11 Swift Julia Dylan C_plus_plus_14 Fortran03 Fortran08 RenderScript "
        b"BLISS Kotlin Zig Crystal C_plus_plus_17=0x2a C_plus_plus_20 C17 Fortran18 Ada2005 Ada2012 HIP "
        b"Assembly C_sharp Mojo GLSL GLSL_ES HLSL OpenCL_CPP CPP_for_OpenCL SYCL Metal=0x3d Ruby=0x40 Move "
        b"Hylo Mips_Assembler=0x8001 GOOGLE_RenderScript=0x8e57 BORLAND_Delphi=0xb000"
    ),
    b"DW_LNAME_": (
        b"Ada=0x1 BLISS C C_plus_plus Cobol Crystal D Dylan Fortran Go Haskell Java Julia Kotlin Modula2 "
        b"Modula3 ObjC ObjC_plus_plus OCaml OpenCL_C Pascal PLI Python RenderScript Rust Swift UPC Zig "
        b"Assembly C_sharp Mojo GLSL GLSL_ES HLSL OpenCL_CPP CPP_for_OpenCL SYCL Ruby Move Hylo Metal=0x2c"
    ),
    b"DW_CC_": (
        b"normal=0x1 program nocall pass_by_reference pass_by_value GNU_renesas_sh=0x40 "
        b"GNU_borland_fastcall_i386 BORLAND_safecall=0xb0 BORLAND_stdcall BORLAND_pascal BORLAND_msfastcall "
        b"BORLAND_msreturn BORLAND_thiscall BORLAND_fastcall LLVM_vectorcall=0xc0 LLVM_Win64 LLVM_X86_64SysV "
        b"LLVM_AAPCS LLVM_AAPCS_VFP LLVM_IntelOclBicc LLVM_SpirFunction LLVM_DeviceKernel LLVM_Swift "
        b"LLVM_PreserveMost LLVM_PreserveAll LLVM_X86RegCall LLVM_M68kRTD LLVM_PreserveNone "
        b"LLVM_RISCVVectorCall LLVM_SwiftTail LLVM_RISCVVLSCall GDB_IBM_OpenCL=0xff"
    ),
    b"DW_OP_": (
        b"addr=0x3 deref=0x6 const1u=0x8 const1s const2u const2s const4u const4s const8u const8s constu "
        b"consts dup drop over pick swap rot xderef abs and div minus mod mul neg not or plus plus_uconst "
        b"shl shr shra xor bra eq ge gt le lt ne skip regx=0x90 fbreg bregx piece deref_size xderef_size nop "
        b"push_object_address call2 call4 call_ref form_tls_address call_frame_cfa bit_piece implicit_value "
        b"stack_value implicit_pointer addrx constx entry_value const_type regval_type deref_type "
        b"xderef_type convert reinterpret GNU_push_tls_address=0xe0 HP_is_value HP_fltconst4 HP_fltconst8 "
        b"HP_mod_range HP_unmod_range HP_tls INTEL_bit_piece=0xe8 WASM_location=0xed WASM_location_int "
        b"APPLE_uninit=0xf0 GNU_implicit_pointer=0xf2 GNU_entry_value PGI_omp_thread_num=0xf8 "
        b"GNU_addr_index=0xfb GNU_const_index LLVM_user=0xe9 LLVM_fragment=0x1000 LLVM_convert "
        b"LLVM_tag_offset LLVM_entry_value LLVM_implicit_pointer LLVM_arg LLVM_extract_bits_sext "
        b"LLVM_extract_bits_zext"
    ),
    b"DW_VIRTUALITY_": b"none virtual pure_virtual",
    b"DW_APPLE_ENUM_KIND_": b"Closed Open",
    b"DW_MACINFO_": b"define=1 undef start_file end_file vendor_ext=0xff",
    b"DIFlag": (
        b"Zero=0x0 Private=0x1 Protected=0x2 Public=0x3 FwdDecl=0x4 AppleBlock=0x8 ReservedBit4=0x10 "
        b"Virtual=0x20 Artificial=0x40 Explicit=0x80 Prototyped=0x100 ObjcClassComplete=0x200 "
        b"ObjectPointer=0x400 Vector=0x800 StaticMember=0x1000 LValueReference=0x2000 RValueReference=0x4000 "
        b"ExportSymbols=0x8000 SingleInheritance=0x10000 MultipleInheritance=0x20000 "
        b"VirtualInheritance=0x30000 IntroducedVirtual=0x40000 BitField=0x80000 NoReturn=0x100000 "
        b"TypePassByValue=0x400000 TypePassByReference=0x800000 EnumClass=0x1000000 Thunk=0x2000000 "
        b"NonTrivial=0x4000000 BigEndian=0x8000000 LittleEndian=0x10000000 AllCallsDescribed=0x20000000 "
        b"NameIsSimplified=0x40000000 IndirectVirtualBase=0x24"
    ),
    b"DISPFlag": (
        b"Zero=0x0 Virtual=0x1 PureVirtual=0x2 LocalToUnit=0x4 Definition=0x8 Optimized=0x10 Pure=0x20 "
        b"Elemental=0x40 Recursive=0x80 MainSubprogram=0x100 Deleted=0x200 ObjCDirect=0x800"
    ),
    b"CSK_": b"MD5=1 SHA1 SHA256",
    b"": (
        b"false true NoDebug=0 FullDebug LineTablesOnly DebugDirectivesOnly Default=0 GNU None Apple "
        b"Binary=0 Decimal Rational"
    ),
}
_parsed: Final[dict[bytes, dict[bytes, int]]] = {}


def number_of(word: bytes) -> int | None:
    """Return the number that a word stands for, if it is known."""
    stem = word.rstrip(b"0123456789")
    if stem in _NUMBERED_OPERATIONS and len(stem) < len(word) <= len(stem) + 2:
        index = int(word[len(stem) :])
        return _NUMBERED_OPERATIONS[stem] + index if index < _REGISTERS else None
    prefix = next(prefix for prefix in _FAMILIES if word.startswith(prefix))
    if prefix not in _parsed:
        _parsed[prefix] = enumeration(_FAMILIES[prefix])
    return _parsed[prefix].get(word[len(prefix) :])
