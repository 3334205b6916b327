"""Kernels whose addresses come from a table or a division, each with a run that checks it."""

import numpy as np

import tdkit

ROWS, COLUMNS = 32, 128
MOVE_ROWS = """
!i = tensor<32x128xi32>
!p = tensor<32x128x!td.ptr<TYPE>>
func.func @move_rows(%table: !td.ptr<TYPE>, %out: !td.ptr<TYPE>, %ids: !td.desc<32xi32>,
                     %slots: !td.desc<32xi32>, %stride: i32, %first: i32, %end: i32) {
  %zero = arith.constant 0 : i32
  %range = td.range : tensor<128xi32>
  %line = td.reshape %range : tensor<128xi32> -> tensor<1x128xi32>
  %column = td.broadcast %line : tensor<1x128xi32> -> !i
  %strides = td.splat %stride : !i
  %firsts = td.splat %first : !i
  %ends = td.splat %end : !i
  %has_begun = arith.cmpi sge, %column, %firsts : !i
  %goes_on = arith.cmpi slt, %column, %ends : !i
  %inside = arith.andi %has_begun, %goes_on : tensor<32x128xi1>

  %id = td.load %ids[%zero] : !td.desc<32xi32>
  %id_column = td.reshape %id : tensor<32xi32> -> tensor<32x1xi32>
  %from_row = td.broadcast %id_column : tensor<32x1xi32> -> !i
  %from_start = arith.muli %from_row, %strides : !i
  %from_offset = arith.addi %from_start, %column : !i
  %tables = td.splat %table : !p
  %from = td.add_ptr %tables, %from_offset : !p, !i
  %zeros = arith.constant dense<0> : !i
  %is_known = arith.cmpi sge, %from_row, %zeros : !i
  %wanted = arith.andi %inside, %is_known : tensor<32x128xi1>
  %fill = arith.constant dense<FILL> : tensor<32x128xTYPE>
  %x = td.gather %from, %wanted, %fill : !p

  %slot = td.load %slots[%zero] : !td.desc<32xi32>
  %slot_column = td.reshape %slot : tensor<32xi32> -> tensor<32x1xi32>
  %to_row = td.broadcast %slot_column : tensor<32x1xi32> -> !i
  %to_start = arith.muli %to_row, %strides : !i
  %to_offset = arith.addi %to_start, %column : !i
  %outs = td.splat %out : !p
  %to = td.add_ptr %outs, %to_offset : !p, !i
  td.scatter %to, %x, %goes_on : !p
  return
}"""

# The scores of 16 queries against keys in pages of 16 tokens, which it reads as [dim, token].
PAGED_KEYS = """
!i = tensor<64xi32>
!o = tensor<128x64xi32>
!p = tensor<128x64x!td.ptr<f16>>
func.func @scores(%q: !td.desc<16x128xf16>, %cache: !td.ptr<f16>, %pages: !td.ptr<i32>,
                  %out: !td.desc<16x64xf32>, %length: i32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 64 : i32
  %page_size = arith.constant dense<16> : !i
  %head_size = arith.constant dense<128> : !i
  %nothing = arith.constant dense<0.0> : tensor<16x64xf32>
  %no_keys = arith.constant dense<0.0> : tensor<128x64xf16>
  %no_pages = arith.constant dense<0> : !i
  %queries = td.load %q[%zero, %zero] : !td.desc<16x128xf16>
  %range = td.range : !i
  %lengths = td.splat %length : !i
  %tables = td.splat %pages : tensor<64x!td.ptr<i32>>
  %caches = td.splat %cache : !p
  %dim = td.range : tensor<128xi32>
  %dim_column = td.reshape %dim : tensor<128xi32> -> tensor<128x1xi32>
  %dims = td.broadcast %dim_column : tensor<128x1xi32> -> !o
  scf.for %first = %zero to %length step %step : i32 {
    %firsts = td.splat %first : !i
    %token = arith.addi %firsts, %range : !i
    %is_live = arith.cmpi slt, %token, %lengths : !i
    %entry = arith.divsi %token, %page_size : !i
    %in_page = arith.remsi %token, %page_size : !i
    %at = td.add_ptr %tables, %entry : tensor<64x!td.ptr<i32>>, !i
    %page = td.gather %at, %is_live, %no_pages : tensor<64x!td.ptr<i32>>
    %page_start = arith.muli %page, %page_size : !i
    %slot = arith.addi %page_start, %in_page : !i
    %start = arith.muli %slot, %head_size : !i
    %start_row = td.reshape %start : !i -> tensor<1x64xi32>
    %starts = td.broadcast %start_row : tensor<1x64xi32> -> !o
    %offsets = arith.addi %starts, %dims : !o
    %p = td.add_ptr %caches, %offsets : !p, !o
    %live_row = td.reshape %is_live : tensor<64xi1> -> tensor<1x64xi1>
    %live = td.broadcast %live_row : tensor<1x64xi1> -> tensor<128x64xi1>
    %keys = td.gather %p, %live, %no_keys : !p
    %s = td.dot %queries, %keys, %nothing
        : tensor<16x128xf16>, tensor<128x64xf16> -> tensor<16x64xf32>
    td.store %out[%zero, %first], %s : !td.desc<16x64xf32>
  }
  return
}"""

# Copies the first `n` columns of a matrix, as one flat tile that starts at element `first`.
PACK_ROWS = """
!i = tensor<2048xi32>
!p = tensor<2048x!td.ptr<f32>>
func.func @pack(%x: !td.ptr<f32>, %out: !td.desc<2048xf32>, %first: i32, %n: i32, %stride: i32) {
  %zero = arith.constant 0 : i32
  %range = td.range : !i
  %firsts = td.splat %first : !i
  %i = arith.addi %firsts, %range : !i
  %width = td.splat %n : !i
  %strides = td.splat %stride : !i
  %row = arith.divsi %i, %width : !i
  %column = arith.remsi %i, %width : !i
  %start = arith.muli %row, %strides : !i
  %offset = arith.addi %start, %column : !i
  %xs = td.splat %x : !p
  %p = td.add_ptr %xs, %offset : !p, !i
  %packed = td.gather %p : !p
  td.store %out[%zero], %packed : !td.desc<2048xf32>
  return
}"""


def move_rows_source(element):
    return MOVE_ROWS.replace("TYPE", element).replace("FILL", "7.0" if "f" in element else "7")


def move_rows(launch, dtype, first, end):
    """Rows are `end` long, so that a stray element lies in another row or outside the tensor."""
    rng = np.random.default_rng(end)
    table = rng.integers(8, 100, (50, end)).astype(dtype)
    ids, slots = rng.integers(0, 50, ROWS, np.int32), rng.permutation(ROWS).astype(np.int32)
    ids[:3] = 0, 49, -1
    out, want = np.zeros((ROWS, end), dtype), np.full((ROWS, end), 7, dtype)
    want[slots[ids >= 0], first:] = table[ids[ids >= 0], first:]
    launch(table, out, tdkit.Descriptor(ids), tdkit.Descriptor(slots), end, first, end)
    np.testing.assert_array_equal(out, want)


def score_paged_keys(launch, length):
    rng = np.random.default_rng(length)
    pages = rng.permutation(40)[: -(-length // 16)].astype(np.int32)
    q, cache = (rng.integers(-3, 4, (n, 128)).astype(np.float16) for n in (16, 40 * 16))
    out = np.zeros((16, length), np.float32)
    launch(tdkit.Descriptor(q), cache, pages, tdkit.Descriptor(out), length)
    keys = cache.reshape(40, 16, 128)[pages].reshape(-1, 128)[:length]
    np.testing.assert_array_equal(out, q.astype(np.float32) @ keys.astype(np.float32).T)


def pack_rows(launch, first, n):
    i, stride = first + np.arange(2048), n + 3
    offsets = i // n * stride + i % n
    x, out = np.arange(offsets[-1] + 1, dtype=np.float32), np.zeros(2048, np.float32)
    launch(x, tdkit.Descriptor(out), first, n, stride)
    np.testing.assert_array_equal(out, offsets)
