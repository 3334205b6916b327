#include "runtime/cpu/libm.h"

#include <float.h>
#include <math.h>

// The functions that C lacks come first.

static double reciprocal_sqrt(double x) { return 1 / sqrt(x); }

// Newton's method from a closed-form estimate. Near 1 it solves with erfc, whose argument 1 - |x|
// is exact there.
static double inverse_erf(double x) {
  double size = fabs(x);
  if (!(size < 1)) return size == 1 ? copysign(INFINITY, x) : NAN;
  double root = sqrt(-log1p(-size * size) * M_PI / 4);
  for (int step = 0; step < 32; ++step) {
    double slope = M_2_SQRTPI * exp(-root * root);
    // Taking logarithms makes the tail nearly straight, so it converges as fast as the middle.
    double change =
        size < 0.5 ? (size - erf(root)) / slope : log(erfc(root) / (1 - size)) * erfc(root) / slope;
    root += change;
    if (fabs(change) <= DBL_EPSILON * root) break;
  }
  return copysign(root, x);
}

// The power series of the modified Bessel functions. Its terms share a sign, so it is accurate.
static double modified_bessel(int order, double x) {
  double term = order ? x / 2 : 1, sum = term;
  for (int k = 1; isfinite(sum) && fabs(term) > DBL_EPSILON * fabs(sum); ++k) {
    term *= x * x / (4.0 * k * (k + order));
    sum += term;
  }
  return sum;
}

static double scale_by_power_of_two(double x, double exponent) {
  return ldexp(x, (int)fmax(-1e5, fmin(exponent, 1e5)));
}

// Plain lgamma writes a global variable, which threads would race on.
static double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

#define rsqrt(x) reciprocal_sqrt(x)
#define erfinv(x) inverse_erf(x)
#define cyl_bessel_i0(x) modified_bessel(0, x)
#define cyl_bessel_i1(x) modified_bessel(1, x)
#define ldexp(x, y) scale_by_power_of_two(x, y)
#define lgamma(x) log_gamma(x)
#define nextafterf(x, y) nextafterf((float)(x), (float)(y))

#define CALL_1(name) ((void)y, name(x))
#define CALL_2(name) name(x, y)
#define DEFINE(name, operands) \
  double libm_##name(double x, double y) { return CALL_##operands(name); }
TD_ABI_LIBM(DEFINE)
