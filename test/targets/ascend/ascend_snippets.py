"""Handwritten PTO-ISA kernels for the simulator's tests, run through the real runtime."""

import functools
import subprocess
import textwrap

import numpy as np

import tdkit

WORKSPACE_BYTES = 64 << 10

PRELUDE = """\
#include <pto/pto-inst.hpp>
using namespace pto;

template <typename T, int R, int C, PadValue Pad = PadValue::Null>
using Vec = Tile<TileType::Vec, T, R, C, BLayout::RowMajor, R, C, SLayout::NoneBox, 512, Pad>;
template <typename T, int R, int C, int VR, int VC, PadValue Pad = PadValue::Null>
using Part = Tile<TileType::Vec, T, R, C, BLayout::RowMajor, VR, VC, SLayout::NoneBox, 512, Pad>;
template <typename T, int R>
using Column = Tile<TileType::Vec, T, R, 1, BLayout::ColMajor>;
template <typename T, int R, int C, int VR = R, int VC = C>
using Nz = Tile<TileType::Mat, T, R, C, BLayout::ColMajor, VR, VC, SLayout::RowMajor>;
template <typename T, int R, int C>
using Zn = Tile<TileType::Mat, T, R, C, BLayout::RowMajor, R, C, SLayout::ColMajor>;
template <typename T>
using View = GlobalTensor<T, Shape<1, 1, 1, DYNAMIC, DYNAMIC>, Stride<1, 1, 1, DYNAMIC, 1>>;

template <typename T> T at(int address) { T tile; TASSIGN(tile, address); return tile; }

// The tile's valid region, contiguous unless a stride is given.
template <typename T> auto view(T &tile, void *first, int stride = 0) {
  return View<typename T::DType>((typename T::DType *)first, {tile.GetValidRow(),
      tile.GetValidCol()}, {stride ? stride : tile.GetValidCol()});
}
#define LOAD(tile, ...) { auto from = view(tile, __VA_ARGS__); TLOAD(tile, from); }
#define STORE(tile, ...) { auto to = view(tile, __VA_ARGS__); TSTORE(to, tile); }
#define SETTLE pipe_barrier(PIPE_ALL);
#define SET(from, to) set_flag(PIPE_##from, PIPE_##to, EVENT_ID0);
#define WAIT(from, to) wait_flag(PIPE_##from, PIPE_##to, EVENT_ID0);
#define ORDER(from, to) SET(from, to) WAIT(from, to)
#define SIGNAL(pipe, id) ffts_cross_core_sync(PIPE_##pipe, getFFTSMsg(FFTS_MODE_VAL, id));
#if defined(__DAV_CUBE__)
#define ON_CUBE true
#else
#define ON_CUBE false
#endif
#define ON_FIRST_VECTOR (!ON_CUBE && get_subblockid() == 0)

extern "C" __global__ AICORE void snippets(uint64_t control, uint8_t *work, uint8_t *x, uint8_t *y,
                                           int which) {
  set_ffts_base_addr(control);
"""

LAUNCH = """\
}
extern "C" int rtGetC2cCtrlAddr(uint64_t *, uint32_t *);
extern "C" int td_ascend_launch(uint32_t blocks, void *stream, void *workspace, void *,
                                const int32_t *, const uint64_t *slots) {
  uint64_t control;
  uint32_t bytes;
  if (int code = rtGetC2cCtrlAddr(&control, &bytes)) return code;
  snippets<<<blocks, nullptr, stream>>>(control, (uint8_t *)workspace, (uint8_t *)slots[0],
                                        (uint8_t *)slots[1], (int)slots[2]);
  return 0;
}
"""


def wrap(name, source, workspace_bytes, signature):
    """The bytes of an artifact that holds `source`."""
    command = ["wrap-pto", name, str(workspace_bytes), *signature]
    return subprocess.check_output(command, input=source.encode())


def load(artifact, **options):
    return tdkit.Kernel(artifact, tdkit.Device("ascend910b", simulate=True, **options))


class Snippets:
    """Many small kernels in one source, so that a test file is compiled once.

    A snippet reads bytes at `x` and writes them at `y`. Add all of them before running any.
    """

    def __init__(self):
        self.source = PRELUDE
        self.count = 0

    def add(self, body, on="ON_FIRST_VECTOR"):
        first_line = self.source.count("\n") + 2
        body = textwrap.dedent(body).strip()
        self.source += f"if (which == {self.count} && {on}) {{\n{body}\n}}\n"
        self.count += 1
        return Snippet(self, self.count - 1, dict(enumerate(body.splitlines(), first_line)))

    @property
    def artifact(self):
        return wrap("snippets", self.source + LAUNCH, WORKSPACE_BYTES, ["*i8", "*i8", "i32"])

    @functools.cached_property
    def kernel(self):
        return load(self.artifact)


class Snippet:
    def __init__(self, family, index, lines):
        self.family, self.index, self.lines = family, index, lines

    def line_of(self, text):
        (number,) = (number for number, line in self.lines.items() if text in line)
        return number

    def __call__(self, *inputs, dtype=np.float32, shape=(64, 64), blocks=1):
        """Runs on the inputs, laid end to end, and returns the output, which starts as zeros."""
        inputs = inputs or [np.arange(64 * 64, dtype=np.float32) % 61]
        x = np.concatenate([np.ascontiguousarray(each).view(np.int8).ravel() for each in inputs])
        y = np.zeros(shape, dtype)
        self.family.kernel[(blocks,)](x, y.view(np.int8), self.index)
        return y

    def counters(self, **options):
        self(**options)
        return self.family.kernel.device.counters()
