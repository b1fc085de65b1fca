/* Floating-point arithmetic and conversions in each precision. */
#pragma STDC FP_CONTRACT OFF
#include <complex.h>
#include <math.h>

#include "show.h"

#define PRECISION(name, type, suffix) \
  KEEP void name(type x, type y, long n) { \
    SHOW_FLOAT((x + y) * (x - y) / (y - 0.3##suffix)); \
    SHOW_FLOAT(1 / -x - copysign##suffix(sqrt##suffix(fabs##suffix(x)), y)); \
    SHOW_FLOAT(fmin##suffix(x, y) + fmod##suffix(x, y) + (x > y ? x : y)); \
    SHOW_FLOAT(floor##suffix(x) + ceil##suffix(y) * trunc##suffix(x) + round##suffix(y)); \
    SHOW_FLOAT((type)n + (type)(int)n + (type)(int8_t)n); \
    SHOW_FLOAT((type)(unsigned long)n + (type)(unsigned)n + (type)(uint16_t)n); \
    SHOW_FLOAT((float)x + (double)y); \
    SHOW((long)x + (int)y + (unsigned)fabs##suffix(x * 3e5##suffix)); \
    SHOW((unsigned long)fabs##suffix(x * 1.4e15##suffix)); \
    SHOW(isnan(x / 0 * 0) + 2 * !!signbit(y) + 4 * isfinite(x) + 8 * fpclassify(y / 1e38##suffix)); \
  }
PRECISION(single, float, f) PRECISION(twice, double, ) PRECISION(extended, long double, l)

KEEP double complex spin(double complex z, float complex w) { return z * w / (z + 1); }

KEEP float dot(const float *a, const short *b, int count) {
  float sum = 0;
  while (count--) sum += *a++ * *b++;
  return sum;
}

int main(void) {
  static const double values[] = {0.5, -2.5, 3.999, -12345.678, 1e-9, 7};
  for (unsigned i = 0; i < COUNT(EDGES); i++) {
    double x = values[i % 6], y = values[i / 4];
    single(x, y, EDGES[i]), twice(x, y, EDGES[i]), extended(x, y, EDGES[i]);
  }
  SHOW_FLOAT(cimag(spin(1 + 2 * I, 3 - I)));
  SHOW_FLOAT(dot((float[]){1.5, 2.5, -4}, (short[]){3, -7, 11}, 3));
}
