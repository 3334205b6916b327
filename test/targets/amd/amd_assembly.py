"""Wraps a few gfx942 instructions in a kernel, for tests of the simulator itself.

The instructions find v2..v33 loaded from a table with a row for each thread, the thread's number in
v0 and the address of a second buffer in s[8:9]. Afterwards v2..v33 go back to the table.
"""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from hip_library import Launch, Simulator

from harness.paths import BUILD

COLUMNS = 34
LDS_BYTES = 4096
SCRATCH_BYTES = 64

LOADS = "\n".join(
    f"global_load_dwordx4 v[{r}:{r + 3}], v63, s[4:5] offset:{4 * r}" for r in range(2, COLUMNS, 4)
)
STORES = "\n".join(
    f"global_store_dwordx4 v63, v[{r}:{r + 3}], s[4:5] offset:{4 * r}" for r in range(2, COLUMNS, 4)
)
KERNEL = f"""
.text
.p2align 8
{{name}}:
  s_load_dwordx2 s[4:5], s[0:1], 0
  s_load_dwordx2 s[8:9], s[0:1], 8
  v_mul_u32_u24 v63, {4 * COLUMNS}, v0
  s_waitcnt lgkmcnt(0)
  {LOADS}
  s_waitcnt vmcnt(0)
  {{body}}
  s_mov_b64 exec, -1
  s_waitcnt vmcnt(0) lgkmcnt(0)
  {STORES}
  s_endpgm
.rodata
.p2align 6
.globl {{name}}.kd
.amdhsa_kernel {{name}}
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 16
  .amdhsa_group_segment_fixed_size {LDS_BYTES}
  .amdhsa_private_segment_fixed_size {SCRATCH_BYTES}
  .amdhsa_float_denorm_mode_32 3
  .amdhsa_next_free_sgpr 64
  .amdhsa_next_free_vgpr 96
  .amdhsa_accum_offset 64
.end_amdhsa_kernel
"""
METADATA = f"""
  - .name: {{name}}
    .symbol: {{name}}.kd
    .args:
      - {{{{.offset: 0, .size: 8, .value_kind: global_buffer}}}}
      - {{{{.offset: 8, .size: 8, .value_kind: global_buffer}}}}
    .kernarg_segment_size: 16
    .kernarg_segment_align: 8
    .group_segment_fixed_size: {LDS_BYTES}
    .private_segment_fixed_size: {SCRATCH_BYTES}
    .wavefront_size: 64
    .sgpr_count: 64
    .vgpr_count: 96
    .max_flat_workgroup_size: 256
"""


def llvm(tool, *arguments, text=None):
    """The output of one of the tools that lie beside the build's LLVM."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    prefix = Path(re.search(r"^MLIR_DIR:\w+=(.*)", cache, re.M)[1]).parents[2]
    done = subprocess.run(
        [prefix / "bin" / tool, *arguments], input=text, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def build(tool, source, chip="gfx942"):
    """Links what llvm-mc or llc makes of `source`."""
    triple = f"-{'m' * (tool == 'llc')}triple=amdgcn-amd-amdhsa"
    with tempfile.TemporaryDirectory() as folder:
        llvm(tool, triple, f"-mcpu={chip}", "-filetype=obj", "-o", f"{folder}/k.o", text=source)
        llvm("ld.lld", "-shared", f"{folder}/k.o", "-o", f"{folder}/k.hsaco")
        return Path(folder, "k.hsaco").read_bytes()


def inspect(hsaco, tool, *arguments):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(hsaco)
        return llvm(tool, *arguments, file.name)


def disassemble(hsaco):
    return re.findall(r"^\t([a-z].*?) *//", inspect(hsaco, "llvm-objdump", "-d"), re.M)


def lines_of(body):
    return [line.strip() for line in re.split("[;\n]", body) if line.strip()]


class Snippets:
    """Instruction sequences, separated by `;` or lines, and assembled together on first use."""

    def __init__(self):
        self.names = {}
        self.hsaco = None

    def add(self, body):
        self.names.setdefault(body, f"snippet{len(self.names)}")
        self.hsaco = None
        return body

    def assemble(self):
        kernels = [
            f".protected {name}\n.globl {name}"
            + KERNEL.format(name=name, body="\n".join(lines_of(body)))
            for body, name in self.names.items()
        ]
        entries = "".join(METADATA.format(name=name) for name in self.names.values())
        metadata = f"amdhsa.version: [1, 2]\namdhsa.kernels:{entries}"
        note = f".amdgpu_metadata\n---\n{metadata}...\n.end_amdgpu_metadata\n"
        return build("llvm-mc", "".join(kernels) + note)

    def launch(self, body, registers, memory=None):
        self.hsaco = self.hsaco or self.assemble()
        memory = np.zeros(256, np.uint8) if memory is None else memory
        return Launch(self.hsaco, self.names[body], (1, 1, 1), len(registers), [registers, memory])

    def run(self, body, registers, memory=None):
        """The registers afterwards. `memory` is changed in place."""
        registers = registers.copy()
        Simulator().run(self.launch(body, registers, memory))
        return registers


def random_registers(threads=64):
    return np.random.default_rng(0).integers(0, 2**32, (threads, COLUMNS), dtype=np.uint32)


def get(registers, first, dtype, count=1):
    """`count` registers from `first` on, as a row of `dtype` for each thread."""
    return np.ascontiguousarray(registers[:, first : first + count]).view(dtype)


def put(registers, first, values):
    words = np.ascontiguousarray(values).reshape(len(registers), -1).view(np.uint32)
    registers[:, first : first + words.shape[1]] = words


def vocabulary(lines):
    """The mnemonics, without their encoding, and the names of the modifiers in `lines`."""
    words = set()
    for line in lines:
        mnemonic, _, rest = line.partition(" ")
        words.add(re.sub(r"_(e32|e64|dpp|sdwa)$", "", mnemonic))
        words.update(
            re.findall(r"\b([a-z]\w+)[:(]", rest), re.findall(r"\b(?:clamp|offen)\b", rest)
        )
    return words
