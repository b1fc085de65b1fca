// Built-in functions that reach the rounding mode, the frame and the registers.
#include <fenv.h>
#include <float.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef __x86_64__
register uintptr_t stack_pointer __asm__("rsp");
#define SAVED "r13"
#else
register uintptr_t stack_pointer __asm__("sp");
#define SAVED "x23"
#endif

static volatile double one = 1, three = 3;
static volatile long double long_one = 1;
static volatile uintptr_t secret = 0x5ec2e75ec2e7;
static char *volatile top;

__attribute__((noinline)) static void show_rounding(void) {
    printf("%d %d %a %a %La\n", FLT_ROUNDS, fegetround(), one / three, -one / three, long_one / 3);
}

// As a conservative collector does.
__attribute__((noinline)) static int is_on_stack(void) {
    for (uintptr_t *word = __builtin_frame_address(0); (char *)word < top; word++)
        if (*word == secret) return 1;
    return 0;
}

__attribute__((noinline)) static int collect(int really) {
    if (!really) return -1;
    __builtin_unwind_init();
    return 2 * is_on_stack();
}

__attribute__((noinline)) static int hold_in_register(int really) {
    top = (char *)stack_pointer;
    register uintptr_t held __asm__(SAVED) = secret;
    __asm__ volatile("" : "+r"(held));
    int found = collect(really);
    __asm__ volatile("" : "+r"(held));
    return found;
}

__attribute__((noinline)) static int frame_is_in_order(void) {
    uintptr_t call_frame = (uintptr_t)__builtin_dwarf_cfa(), frame = (uintptr_t)__builtin_frame_address(0);
    return stack_pointer <= frame && frame <= call_frame && call_frame - stack_pointer < 200;
}

int main(int count, char **arguments) {
    int modes[] = {FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD, FE_TONEAREST};
    for (int n = 0; n < 4; n++) {
        fesetround(modes[n]);
        show_rounding();
    }
#if __has_builtin(__builtin_set_flt_rounds)
    for (int n = 3; n >= 0; n--) {
        __builtin_set_flt_rounds(n);
        show_rounding();
    }
    __builtin_set_flt_rounds(1);
#endif
    int found = hold_in_register(count);
#ifdef __OPTIMIZE__
    printf("%d\n", found);
#endif
    printf("%d\n", frame_is_in_order());
#if __has_builtin(__builtin_stack_address)
    printf("%d\n", (uintptr_t)__builtin_stack_address() == stack_pointer);
#endif
}
