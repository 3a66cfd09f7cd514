"""The probe and the stand-in GPU declare what they use of ROCm themselves. The real headers must agree."""

import re
from pathlib import Path

import pytest

from kit import rocm7
from kit.clients import environment
from kit.programs import run
from kit.store import SOURCE

PROBE = SOURCE / "runtime/probe/rocm_api.h"
STAND_IN = SOURCE / "runtime/nullgpu/hsa_abi.h"
# Each header that the probe names, with the declarations that follow its name.
SECTIONS = dict(re.findall(r"^// (\S+\.h)\n(.*?)\n\n", PROBE.read_text(), re.MULTILINE | re.DOTALL))
HIP = ["hip/hip_runtime_api.h", "hip/hiprtc.h"]
TREES = {
    "5.2": (lambda: Path("/usr/include"), [*HIP, "rocrand/rocrand.h", "rocsparse/rocsparse.h"]),
    "6.3": (lambda: environment("hip63") / "include", HIP),
    "7": (rocm7.headers, list(SECTIONS)),
}
# Two types are passed alike if both are pointers, or both whole numbers of one size.
SIGNATURES = """
#include <type_traits>
template <class T> constexpr bool whole = std::is_integral_v<T> || std::is_enum_v<T>;
template <class A, class B>
constexpr bool alike = (std::is_pointer_v<A> && std::is_pointer_v<B>) ||
                       (whole<A> && whole<B> && sizeof(A) == sizeof(B));
template <class Result, class... Real, class... Ours>
constexpr bool fits(Result (*)(Real...), api::Function<Ours...>) {
  return alike<Result, int> && (alike<Real, Ours> && ...);
}
"""
# Our field and the real one, where the two differ.
FIELDS = {
    "hsa_amd_pointer_info_t": "size type",
    "hsa_kernel_dispatch_packet_t": "header setup workgroup_size=workgroup_size_x grid_size=grid_size_x "
    "kernel_object kernarg_address",
    "hsa_barrier_and_packet_t": "header dep_signal completion_signal",
    "hsa_queue_t": "type features base_address doorbell_signal size id",
    "hsa_amd_hdp_flush_t": "memory=HDP_MEM_FLUSH_CNTL registers=HDP_REG_FLUSH_CNTL",
    "hsa_amd_profiling_dispatch_time_t": "start end",
    "amd_queue_t": "hsa_queue",
    "amd_signal_t": "kind value start_ts end_ts",
}


def require(include, start, claims):
    assert claims
    source = start + "".join(f"\nstatic_assert({claim});" for claim in claims)
    flags = ["-std=c++20", "-w", "-D__HIP_PLATFORM_AMD__", "-D__HIP_DISABLE_CPP_FUNCTIONS__", f"-I{include}"]
    run("clang++-19", "-fsyntax-only", *flags, "-x", "c++", "-", stdin=source)


@pytest.mark.parametrize(("tree", "header"), [(tree, each) for tree in TREES for each in TREES[tree][1]])
def test_the_probes_constants_and_signatures(tree, header):
    claims = [f"api::{name} == ::{name}" for name in re.findall(r"constexpr int (\w+)", SECTIONS[header])]
    claims += [f"fits(&::{name}, api::{name})" for name in re.findall(r"FUNCTION\((\w+)", SECTIONS[header])]
    start = f'#include "{PROBE}"\nnamespace api = rockpack::probe::api;\n#include <{header}>\n{SIGNATURES}'
    require(TREES[tree][0](), start, claims)


def test_every_declaration_of_the_probe_is_under_a_header():
    declared = re.findall(r"^(?:FUNCTION|constexpr int).*", PROBE.read_text(), re.MULTILINE)
    assert [line for line in declared if line not in "".join(SECTIONS.values())] == []


@pytest.mark.parametrize("tree", TREES)
def test_the_stand_ins_constants_and_layouts(tree):
    include = TREES[tree][0]()
    names = re.findall(r"^  (\w+) = ", STAND_IN.read_text(), re.MULTILINE)
    claims = [f"unsigned(nullgpu::{name}) == unsigned(::{name})" for name in names]
    for name, fields in FIELDS.items():
        for ours, _, real in (field.partition("=") for field in fields.split()):
            claims.append(f"offsetof(nullgpu::{name}, {ours}) == offsetof(::{name}, {real or ours})")
    claims += [f"sizeof(nullgpu::{name}) >= sizeof(::{name})" for name in ["amd_queue_t", "amd_signal_t"]]
    headers = ["hsa/hsa_ext_amd.h", "hsa/amd_hsa_queue.h", "hsa/amd_hsa_signal.h"]
    require(include, f'#include "{STAND_IN}"\n' + "".join(f"#include <{name}>\n" for name in headers), claims)
