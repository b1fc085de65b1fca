/* Count the primes below a limit. To remake the bitcode, for ARCH x86_64 and aarch64:
 *
 *     clang-19 --target=ARCH-linux-gnu -O2 -fPIC -emit-llvm -c primes.c -o primes-ARCH.bc
 */

#include <stdio.h>
#include <stdlib.h>

/* `composite` holds `limit` zeros, and afterwards a one at each multiple of a prime. */
long sieve(unsigned char *composite, long limit) {
  long count = 0;
  for (long n = 2; n < limit; n++) {
    if (composite[n])
      continue;
    count++;
    for (long multiple = 2 * n; multiple < limit; multiple += n)
      composite[multiple] = 1;
  }
  return count;
}

int main(int argc, char **argv) {
  long limit = argc > 1 ? atol(argv[1]) : 1000000;
  unsigned char *composite = calloc(limit, 1);
  if (!composite) {
    perror("primes");
    return 1;
  }
  printf("%ld primes below %ld\n", sieve(composite, limit), limit);
  free(composite);
  return 0;
}
