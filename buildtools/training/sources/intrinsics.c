/* Kernels as libraries write them with x86 intrinsics, each for the extension that it names. */
#include <immintrin.h>
#include <stddef.h>

#define FOR(features) __attribute__((target(features)))
#define FOUR(step) step(0) step(1) step(2) step(3)
#define SIXTEEN(step) FOUR(step) FOUR(step) FOUR(step) FOUR(step)

FOR("aes,pclmul,sse4.1") __m128i encrypt_and_fold(__m128i *blocks, size_t count, const __m128i *keys) {
    __m128i sum = keys[4];
    for (size_t n = 0; n < count; n++) {
        __m128i block = _mm_shuffle_epi8(blocks[n], keys[5]);
#define CIPHER(k) block = _mm_aesenc_si128(block, keys[k]); \
    sum = _mm_clmulepi64_si128(sum, block, 0x11) ^ _mm_clmulepi64_si128(sum, keys[k], 0) ^ _mm_srli_si128(block, 4);
        SIXTEEN(CIPHER)
        blocks[n] = _mm_blendv_epi8(block, sum, keys[6]);
        if (_mm_testz_si128(block, sum)) break;
    }
    return sum;
}

FOR("avx2,bmi2") size_t classify_and_sum(const __m256i *text, size_t count, __m256i *tables, unsigned *found) {
    __m256i sums = _mm256_setzero_si256();
    for (size_t n = 0; n < count; n += 4) {
#define CLASSIFY(k) { \
    __m256i bytes = _mm256_loadu_si256(text + n + k), low = _mm256_shuffle_epi8(tables[0], bytes); \
    __m256i high = _mm256_shuffle_epi8(tables[1], _mm256_srli_epi16(bytes, 4) & _mm256_set1_epi8(15)); \
    *found++ = _pext_u32(_mm256_movemask_epi8(_mm256_cmpeq_epi8(low & high, tables[2])), 0x55555555); \
    sums = _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_maddubs_epi16(bytes, tables[3]), _mm256_set1_epi16(1))); \
    sums = _mm256_permutevar8x32_epi32(_mm256_packus_epi32(sums, _mm256_sad_epu8(low, high)), tables[4]); }
        SIXTEEN(CLASSIFY)
    }
    return _mm256_extract_epi64(sums, 2);
}

FOR("avx512f,avx512bw,avx512dq,bmi2") float *filter(float *out, const float *in, size_t count, const __m512i *orders) {
    __m512 low = _mm512_set1_ps(in[0]), high = _mm512_set1_ps(in[1]);
    for (size_t n = 0; n < count; n += 64) {
#define FILTER(k) { \
    __m512 x = _mm512_maskz_loadu_ps(_bzhi_u32(~0u, count - n), in + n + 16 * k); \
    __m512 other = _mm512_permutex2var_ps(x, orders[k], low); \
    low = _mm512_mask_min_ps(low, 0x5A5A, x, other), high = _mm512_max_ps(high, _mm512_fmadd_ps(x, other, low)); \
    __m512i bits = _mm512_ternarylogic_epi32((__m512i)high, (__m512i)low, _mm512_rol_epi32((__m512i)x, 7), 0x96); \
    __mmask16 kept = _mm512_cmp_ps_mask(x, (__m512)_mm512_shuffle_epi8(bits, orders[4]), _CMP_GE_OQ); \
    _mm512_mask_compressstoreu_ps(out, kept, x), out += __builtin_popcount(kept); }
        SIXTEEN(FILTER)
    }
    return out;
}
