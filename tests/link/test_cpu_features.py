"""`__builtin_cpu_supports` and `target_clones` work without the static libraries that usually serve them."""

import re
from pathlib import Path

import pytest

import bitmill
from bitmill.targets.aarch64.link import cpu as aarch64_cpu
from bitmill.targets.x86_64.link import cpu as x86_64_cpu
from tests.support.build import Build
from tests.support.targets import AARCH64, X86_64
from tests.support.tools import call, llvm


def header(name):
    folder = call(llvm("llvm-config"), "--includedir").decode().strip()
    return Path(folder, "llvm", "TargetParser", name).read_text()


def emulated(target, cpu, executable):
    return call(f"qemu-{target.name}", "-L", target.sysroot, "-cpu", cpu, executable).decode()


def x86_numbers():
    rows = re.findall(
        r'^X86_\w+ *\(\w+, +"([\w.-]+)", +\d+, +(\d+)\)', header("X86TargetParser.def"), re.MULTILINE
    )
    return {name: int(number) for name, number in rows}


def test_every_x86_feature_that_clang_can_ask_for_is_detected_under_its_number():
    wanted = {name: number for name, number in x86_numbers().items() if number >= 32}
    assert len(wanted) > 70
    assert {name: x86_64_cpu.FEATURES[name][0] for name in wanted} == wanted


def test_x86_features_are_those_that_libgcc_finds(tmp_path):
    build = Build(X86_64, tmp_path)
    names = [name for name, number in x86_numbers().items() if number <= x86_64_cpu.FEATURES["x86-64-v4"][0]]
    lines = "".join(f'if (__builtin_cpu_supports("{name}")) puts("{name}");' for name in names)
    module = build.bitcode(f"""
        int puts(const char *);
        __attribute__((constructor(101))) static void early(void) {{ {lines} }}
        int main(void) {{ __builtin_cpu_init(); puts(__builtin_cpu_is("intel") ? "intel" : "other"); {lines} }}""")
    ours, theirs = build.executable(module), build.link(build.llc(module))
    assert X86_64.run(ours).output == X86_64.run(theirs).output
    seen = set()
    for cpu in (
        "qemu64",
        "core2duo",
        "Nehalem",
        "Haswell",
        "Haswell,-xsave",
        "Haswell,-movbe",
        "EPYC",
        "max",
    ):
        seen.add(expected := emulated(X86_64, cpu, theirs))
        assert emulated(X86_64, cpu, ours) == expected, cpu
    assert len(seen) == 8


# Where Linux and LLVM name a feature differently, other than by underscores.
CAPABILITY_NAMES = {
    "FP16FML": "ASIMDFHM",
    "DOTPROD": "ASIMDDP",
    "RDM": "ASIMDRDM",
    "LSE": "ATOMICS",
    "SIMD": "ASIMD",
    "CRC": "CRC32",
    "FP16": "FPHP",
    "DPB": "DCPOP",
    "DPB2": "DCPODP",
    "RCPC": "LRCPC",
    "RCPC2": "ILRCPC",
    "RCPC3": "LRCPC3",
    "SSBS2": "SSBS",
    "FRINTTS": "FRINT",
    "SVE_PMULL128": "SVEPMULL",
    "MEMTAG": "MTE",
    "MEMTAG2": "MTE",
    "MEMTAG3": "MTE3",
    "SME_F64": "SMEF64F64",
    "SME_I64": "SMEI16I64",
}


def test_aarch64_features_have_llvms_numbers_and_linuxs_bits():
    import ziglang  # whose headers are newer than Debian's

    text = (
        Path(ziglang.__file__)
        .with_name("lib")
        .joinpath("libc/include/aarch64-linux-any/asm/hwcap.h")
        .read_text()
    )
    bits = {
        (word, name.replace("_", "")): int(bit)
        for word, name, bit in re.findall(r"#define (HWCAP2?)_(\w+)\s+\(1(?:UL)? << (\d+)\)", text)
    }
    listed = re.findall(r"^  (RESERVED_)?FEAT_(\w+),", header("AArch64CPUFeatures.inc"), re.MULTILINE)
    numbers = {name: number for number, (_, name) in enumerate(listed)}
    ours = {"HWCAP": aarch64_cpu.FROM_HWCAP, "HWCAP2": aarch64_cpu.FROM_HWCAP2}
    for word, features in ours.items():
        for name, row in features.items():
            assert row == (numbers[name], bits[word, CAPABILITY_NAMES.get(name, name).replace("_", "")]), name
    assert {name for reserved, name in listed if not reserved} - {"MAX"} <= {*ours["HWCAP"], *ours["HWCAP2"]}


@pytest.mark.parametrize(
    ("cpu", "expected"),
    [
        ("cortex-a53", "crc aes: 0"),
        ("cortex-a76", "crc aes lse dotprod: 1"),
        ("max", "crc aes lse dotprod rng sve2 bti: 2"),
    ],
)
def test_aarch64_features_choose_a_version(tmp_path, cpu, expected):
    build = Build(AARCH64, tmp_path)
    names = ["aes", "lse", "dotprod", "rng", "sve2", "bti"]
    lines = "".join(f'if (__builtin_cpu_supports("{name}")) printf(" {name}");' for name in names)
    source = f"""
        #include <stdio.h>
        __attribute__((target_version("default"))) int version(void) {{ return 0; }}
        __attribute__((target_version("dotprod"))) int version(void) {{ return 1; }}
        __attribute__((target_version("dotprod+i8mm"))) int version(void) {{ return 2; }}
        int (*volatile chosen)(void) = version;
        int main(void) {{ if (__builtin_cpu_supports("crc")) printf("crc"); {lines} printf(": %d", chosen()); }}"""
    for level in ("-O0", "-O2"):
        module = build.bitcode(source, level, "--rtlib=compiler-rt", "-mbranch-protection=standard")
        assert emulated(AARCH64, cpu, build.executable(module)) == expected


def clones(build):
    feature = "arch=x86-64-v2" if build.target is X86_64 else "crc"
    return build.bitcode(
        f"""
        __attribute__((target_clones("{feature}", "default"))) static long twice(long x) {{ return 2 * x; }}
        long run(long x) {{ return twice(x) + !!__builtin_cpu_supports("{feature.removeprefix("arch=")}"); }}""",
        "-fPIC",
        "--rtlib=compiler-rt",
    )


def test_a_shared_library_detects_for_itself(build):
    driver = build.native("long run(long); int main(void) { return run(20); }")
    assert build.run(driver, build.bitmill(clones(build), shared=True)).status == 41


def test_a_loaded_module_detects_for_itself(host_build):
    assert bitmill.load(clones(host_build)).run(20) == 41
