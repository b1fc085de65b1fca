// Statements with no code, which pass values of any type through.
#include <stdio.h>

#define PASS(constraint, x) __asm__ volatile("" : constraint(x))
#define TEN(x) "g"(x), "g"(x + 1), "g"(x + 2), "g"(x + 3), "g"(x + 4), "g"(x + 5), "g"(x + 6), "g"(x + 7), "g"(x + 8), "g"(x + 9)

struct large { long words[5]; };
struct small { short low, high; };

int main(int count, char **words) {
    char byte = count + 1;
    _Bool truth = count;
    double real = count * 1.5;
    __int128 wide = (__int128)count << 100 | 5;
    struct large large = {{1, 2, 3, 4, count}};
    struct small small = {6, count};
    int other;
    PASS("+r", byte);
    PASS("+r", truth);
    PASS("+g", real);
    PASS("+r", real);
    PASS("+m", wide);
    PASS("+m", large);
    PASS("+r", small);
    PASS("+r", words);
    __asm__ volatile("" : "+m,r"(count) : : "memory");
    __asm__ volatile("/* nothing */" : "=r"(other) : "0"(count + 9));
    __asm__ volatile("" : : TEN(count), "m"(large), "X"(real), "i"(3));
    printf("%d %d %g %d %ld %d %d %d\n", byte, truth, real, (int)(wide >> 99), large.words[4], small.high, !words[1], other);
}
