/* What the generated loops share with their driver. */
typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;
typedef float f32;
typedef double f64;

/* A loop runs at most MOST times, and the arrays have room for a stride of four. */
enum { MOST = 131, LANES = 544 };

struct arrays {
    union { _Alignas(16) i8 i8[LANES]; u8 u8[LANES]; };
    union { i16 i16[LANES]; u16 u16[LANES]; };
    union { i32 i32[LANES]; u32 u32[LANES]; };
    union { i64 i64[LANES]; u64 u64[LANES]; };
    f32 f32[LANES];
    f64 f64[LANES];
};
