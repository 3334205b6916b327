// What the host does for a running kernel.
#include <math.h>

#include "base/dtype.h"
#include "base/text.h"
#include "test/unit/runtime/fixture.h"

static const td_grid_t one_program = {1, 1, 1};

TEST(a_failed_assert_stops_the_launch_and_names_its_line) {
  probe_t probe = probe_open((td_device_options_t){.threads = 1}, NULL);
  int64_t ran = 0;
  CHECK_FAILS(probe_launch(probe, (td_grid_t){100, 1, 1}, PROBE_FAIL, &ran), TD_KERNEL_FAILED,
              "kernel.py:12: assertion failed in program (5, 0, 0) of kernel 'probe': x must not");
  CHECK(ran == PROBE_FAILING_X + 1);
  CHECK_OK(probe_launch(probe, (td_grid_t){PROBE_FAILING_X, 1, 1}, PROBE_FAIL, &ran));
  probe_close(probe);
}

static void keep_line(void *text, const char *line) { text_printf(text, "%s\n", line); }

TEST(prints_go_to_the_hook) {
  text_t lines = {0};
  probe_t probe = probe_open((td_device_options_t){.print = keep_line, .print_user = &lines}, NULL);
  CHECK_OK(probe_launch(probe, one_program, PROBE_PRINT, NULL));
  CHECK(!strcmp(text_string(&lines),
                "pid (0, 0, 0) hello\n"
                "pid (0, 0, 0) idx (3, 4) a: -1\n"
                "pid (0, 0, 0) b: 255\n"
                "pid (0, 0, 0) idx (3) c: 0x00ab\n"
                "pid (0, 0, 0) %s: -1.500000\n"));
  text_free(&lines);
  probe_close(probe);
}

TEST(a_launch_gets_its_workspace_or_an_error) {
  artifact_t artifact = probe_artifact();
  artifact.workspace_bytes = 1000;
  probe_t probe = probe_open((td_device_options_t){0}, &artifact);
  int64_t address = 0;
  CHECK_OK(probe_launch(probe, one_program, PROBE_WORKSPACE, &address));
  CHECK(address && address % 64 == 0);
  probe_close(probe);

  artifact.scratch_bytes = UINT64_MAX;
  probe = probe_open((td_device_options_t){.threads = 2}, &artifact);
  CHECK_FAILS(probe_launch(probe, (td_grid_t){4, 1, 1}, PROBE_COUNT, NULL), TD_OUT_OF_MEMORY,
              "bytes of scratch memory");
  probe_close(probe);
}

static double call_libm(probe_t probe, td_abi_libm_t function, double x, double y) {
  double io[] = {function, x, y};
  CHECK_OK(probe_launch(probe, one_program, PROBE_LIBM, io));
  return io[0];
}

static bool is_close(double a, double b) { return fabs(a - b) <= 1e-13 * fabs(b); }

TEST(the_math_functions_that_c_lacks) {
  probe_t probe = probe_open((td_device_options_t){0}, NULL);
  const double arguments[] = {1e-300, 1e-9, 0.3, 0.5, 0.9, 1 - 1e-9, 1 - 0x1p-53};
  for (int i = 0; i < COUNT_OF(arguments); ++i) {
    double x = arguments[i], root = -call_libm(probe, TD_ABI_LIBM_erfinv, -x, 0);
    CHECK(is_close(erf(root), x) && is_close(erfc(root), 1 - x));
  }
  CHECK(call_libm(probe, TD_ABI_LIBM_erfinv, 0, 0) == 0);
  CHECK(call_libm(probe, TD_ABI_LIBM_erfinv, -1, 0) == -INFINITY);
  CHECK(isnan(call_libm(probe, TD_ABI_LIBM_erfinv, 2, 0)));
  CHECK(is_close(call_libm(probe, TD_ABI_LIBM_cyl_bessel_i0, 1, 0), 1.2660658777520084));
  CHECK(is_close(call_libm(probe, TD_ABI_LIBM_cyl_bessel_i1, -1, 0), -0.565159103992485));
  CHECK(call_libm(probe, TD_ABI_LIBM_cyl_bessel_i0, 1e30, 0) == INFINITY);
  CHECK(call_libm(probe, TD_ABI_LIBM_nextafterf, 1, 2) == 1 + 0x1p-23);
  CHECK(call_libm(probe, TD_ABI_LIBM_ldexp, 3, 4) == 48);
  CHECK(call_libm(probe, TD_ABI_LIBM_rsqrt, 4, 0) == 0.5);
  probe_close(probe);
}

TEST(narrow_floats_round_to_nearest_even) {
  const td_dtype_t dtypes[] = {TD_DTYPE_F8E4M3, TD_DTYPE_F8E5M2,     TD_DTYPE_F16,
                               TD_DTYPE_BF16,   TD_DTYPE_F8E4M3FNUZ, TD_DTYPE_F8E5M2FNUZ};
  const double largest[] = {448, 57344, 65504, 0x1.fep127, 240, 57344};
  for (int i = 0; i < COUNT_OF(dtypes); ++i) {
    uint64_t bits = 0;
    for (; isfinite(dtype_decode_float(dtypes[i], bits + 1)); ++bits) {
      double low = dtype_decode_float(dtypes[i], bits);
      double middle = (low + dtype_decode_float(dtypes[i], bits + 1)) / 2;
      CHECK(dtype_encode_float(dtypes[i], low) == bits);
      CHECK(dtype_encode_float(dtypes[i], middle) == bits + (bits & 1));
      CHECK(dtype_encode_float(dtypes[i], nextafter(middle, INFINITY)) == bits + 1);
    }
    CHECK(dtype_decode_float(dtypes[i], bits) == largest[i]);
    CHECK(dtype_encode_float(dtypes[i], 1e300) == bits + 1);
    CHECK(isnan(dtype_decode_float(dtypes[i], dtype_encode_float(dtypes[i], NAN))));
  }
  CHECK(dtype_encode_float(TD_DTYPE_F8E4M3, -1e-9) == 0x80);
  CHECK(dtype_encode_float(TD_DTYPE_F8E4M3FNUZ, -1e-9) == 0);
  CHECK(dtype_encode_float(TD_DTYPE_F8E5M2FNUZ, -0.0) == 0);
  CHECK(dtype_encode_float(TD_DTYPE_F8E5M2FNUZ, -0x1p-17) == 0x81);
  CHECK(dtype_encode_float(TD_DTYPE_F32, 0.1) == 0x3dcccccd);
  CHECK(dtype_encode_float(TD_DTYPE_F64, -0.1) == 0xbfb999999999999a);
  CHECK(dtype_encode_float(TD_DTYPE_F64, 0x1p-1074) == 1);
}
