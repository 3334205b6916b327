"""The C, MLIR and JSON on the manual's pages."""

import numpy as np
import pytest
from pages import on_page

import tdkit
from harness.paths import BUILD, ROOT


@pytest.fixture
def run_c(run, tmp_path):
    """Compiles and runs the body of a `main`, and returns what it prints."""

    def run_c(header, body):
        source = f"#include <stdio.h>\n{header}\nint main(void) {{\ntd_error_t error;\n{body}\n}}\n"
        (tmp_path / "main.c").write_text(source)
        libraries = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-ltdkit_kernels", "-ltdkit"]
        run("cc", "-Wall", "-Werror", f"-I{ROOT}/include", "main.c", *libraries, "-ltdkit_runtime")
        return run("./a.out")

    return run_c


@on_page("builder.md", c=0)
def test_the_builder_s_axpy(run_c, c):
    ir = run_c("#include <tdkit/builder.h>", c + "puts(ir); td_builder_destroy(b);")
    x, y = np.arange(310, dtype=np.float32), np.ones(310, np.float32)
    tdkit.compile(ir).load()[2](x, y, 2.0, 300)
    assert y.tolist() == [*(2 * x[:300] + 1), *[1] * 10]


AROUND_THE_LOOP = """
td_builder_t *b;
td_builder_create("product", &b, &error);
td_value_t left = td_descriptor_param(b, "left", TD_DTYPE_F32, 64, 32);
td_value_t right = td_descriptor_param(b, "right", TD_DTYPE_F32, 32, 64);
td_value_t out = td_descriptor_param(b, "out", TD_DTYPE_F32, 64, 64);
td_value_t depth = td_scalar_param(b, "depth", TD_DTYPE_I32, 1);
td_value_t clip = td_scalar_param(b, "clip", TD_DTYPE_F32, 1);
int row = 0, column = 0;
SNIPPET
td_store(out, sum, row, column);
const char *ir;
puts(td_builder_finish(b, &ir, &error) == TD_OK ? ir : error.message);
td_builder_destroy(b);
"""


@on_page("builder.md", c=1)
def test_the_builder_s_loop_and_branch(run_c, c):
    ir = run_c("#include <tdkit/builder.h>", AROUND_THE_LOOP.replace("SNIPPET", c))
    kernel = tdkit.compile(ir).load()
    left, right = np.random.default_rng(0).integers(-3, 4, (2, 64, 64)).astype(np.float32)
    out = np.empty_like(left)
    for clip, expected in (0.0, left @ right), (5.0, np.minimum(left @ right, 5)):
        kernel[1](*map(tdkit.Descriptor, (left, right, out)), 64, clip)
        np.testing.assert_array_equal(out, expected)


CLASH = """
td_builder_t *b;
td_builder_create("clash", &b, &error);
#line 41 "kernel.c"
td_add(td_range(b, 3), td_range(b, 4));
const char *ir;
if (td_builder_finish(b, &ir, &error) != TD_OK) puts(error.message);
td_builder_destroy(b);
"""


@on_page("builder.md", text=0)
def test_the_builder_s_error(run_c, text):
    assert run_c("#include <tdkit/builder.h>", CLASH) == text


AROUND_THE_ATTENTION = """
static float zeros[3][16], values[3][16] = {{2}, {4}, {9}}, result[3][16];
const int64_t shape[] = {1, 1, 3, 16};
td_tensor_t q = td_dense_tensor(zeros, TD_DTYPE_F32, TD_LAYOUT_STRIDED, 4, shape, NULL);
td_tensor_t k = q, v = q, out = q;
v.data = values;
out.data = result;
td_device_t *device;
td_library_t *library;
td_device_open(NULL, &device, &error);
SNIPPET
printf("%g %g %g", result[0][0], result[1][0], result[2][0]);
td_library_close(library);
td_device_close(device, &error);
"""


@on_page("kernels.md", c=0)
def test_the_library_s_causal_attention(run_c, c):
    header, body = c.split("\n", 1)
    assert run_c(header, AROUND_THE_ATTENTION.replace("SNIPPET", body)) == "2 3 5"


BEFORE_THE_RULES = """
float second_hidden[] = {0, -1e30f, 0};
int32_t one = 1, zero = 0;
int64_t ones[] = {1, 1, 1, 1}, three = 3;
td_tensor_t key_bias = td_dense_tensor(second_hidden, TD_DTYPE_F32, 0, 1, &three, NULL);
td_tensor_t counts = td_dense_tensor(&one, TD_DTYPE_I32, 0, 3, ones, NULL);
td_tensor_t blocks = td_dense_tensor(&zero, TD_DTYPE_I32, 0, 4, ones, NULL);
td_library_options_t options = {.size = sizeof options, .compiler = td_kernel_compiler()};
td_library_open(device, &options, &library, &error);
"""


@on_page("masks.md", c=0)
def test_the_library_s_rules(run_c, c):
    body = AROUND_THE_ATTENTION.replace("SNIPPET", BEFORE_THE_RULES + c)
    assert run_c("#include <tdkit/kernels.h>", body) == "2 2 5.5"


@on_page("dialect.md", mlir=0)
def test_the_dialect_s_kernel(mlir):
    x = np.ones(160, np.float32)
    tdkit.compile(mlir).load()[2](x, 150)
    assert x.tolist() == [2] * 150 + [1] * 10


AROUND_THE_REDUCTION = """
func.func @row_sums(%rows: !td.desc<2x5xf32>, %out: !td.desc<2xf32>) {
  %zero = arith.constant 0 : i32
  %t = td.load %rows[%zero, %zero] : !td.desc<2x5xf32>
  SNIPPET
  td.store %out[%zero], %sums : !td.desc<2xf32>
  return
}
"""


@on_page("dialect.md", mlir=1)
def test_the_dialect_s_reduction(mlir):
    rows, sums = np.arange(10, dtype=np.float32).reshape(2, 5), np.zeros(2, np.float32)
    kernel = tdkit.compile(AROUND_THE_REDUCTION.replace("SNIPPET", mlir)).load()
    kernel[1](tdkit.Descriptor(rows), tdkit.Descriptor(sums))
    assert sums.tolist() == [10, 35]


@on_page("tools.md", json=0)
def test_the_case_file(run, json, tmp_path):
    (tmp_path / "case.json").write_text(json)
    run("td-run", "case.json", "--kernel", "test/corpus/vector_add/kernel.ttir", "--out", "out")
    assert np.load(tmp_path / "out/sum.npy").tolist() == [2, 4, 6]
