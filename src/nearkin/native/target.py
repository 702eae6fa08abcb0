"""What the processor that Numba compiles for can do. Tile shapes are derived from this."""

from llvmlite import binding
from numba import config
from numba.core.codegen import get_host_cpu_features

_listed = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
FEATURES = frozenset(feature[1:] for feature in _listed.split(",") if feature.startswith("+"))

VECTOR_BITS = 512 if "avx512bw" in FEATURES else 256 if "avx2" in FEATURES else 128
REGISTERS = 32 if VECTOR_BITS == 512 or binding.get_process_triple().startswith(("aarch64", "arm64")) else 16

# Whether one instruction multiplies bytes and adds them to 32-bit sums (VNNI).
HAS_BYTE_DOT = {512: "avx512vnni", 256: "avxvnni"}.get(VECTOR_BITS) in FEATURES
