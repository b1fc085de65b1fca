/* The kinds of code that C libraries are made of: a scanner, a parser, an interpreter, tables, pages and codecs. */
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { char *bytes; size_t size, room; int failed; } Text;
typedef struct { enum { NIL, WHOLE, REAL, STRING } kind; union { int64_t whole; double real; Text *string; }; } Value;
typedef struct Entry { struct Entry *next; uint32_t hash; uint16_t length; unsigned fixed : 1, uses : 7; Value value; char name[]; } Entry;
typedef struct {
    const char *at, *error;
    int line, token, depth, length;
    Value literal, constants[64];
    Entry **buckets, *name, *names[64];
    unsigned bucket_count, entry_count, constant_count, name_count;
    Text code;
    void (*report)(void *, const char *);
    void *context;
} Machine;
enum { END, NUMBER = 256, NAME, IF, WHILE, RETURN, LEFT, RIGHT, SAME };
enum { CONSTANT, LOAD, STORE, CALL, JUMP, UNLESS, STOP };

static const struct { const char *word; int token; } KEYWORDS[] = {{"if", IF}, {"while", WHILE}, {"return", RETURN}};
static const struct { const char *name; double (*function)(double); } BUILT_IN[] = {
    {"sqrt", sqrt}, {"sin", sin}, {"cos", cos}, {"exp", exp}, {"log", log}, {"floor", floor}, {"abs", fabs}};
#define ROW(n) (n) * 40503u % 65521, (n) * (n) % 65521, ((n) ^ 0x5bd1) * 31 % 65521, (n) * 7
#define ROWS(n) ROW(n), ROW(n + 1), ROW(n + 2), ROW(n + 3), ROW(n + 4), ROW(n + 5), ROW(n + 6), ROW(n + 7)
#define PAGE(n) ROWS(n), ROWS(n + 8), ROWS(n + 16), ROWS(n + 24), ROWS(n + 32), ROWS(n + 40), ROWS(n + 48), ROWS(n + 56)
const uint32_t WORDS[] = {PAGE(1), PAGE(99)};
const uint16_t HALVES[] = {PAGE(5), PAGE(300), PAGE(700), PAGE(900)};
const struct { uint16_t a, b, c, d; } QUADS[] = {PAGE(17)};

static void append(Text *text, const void *bytes, size_t size) {
    if (text->size + size > text->room) {
        char *larger = realloc(text->bytes, text->room = 2 * (text->size + size));
        if (!larger) { text->failed = 1; return; }
        text->bytes = larger;
    }
    memcpy(text->bytes + text->size, bytes, size);
    text->size += size;
}

void format(Text *text, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    for (char digits[40]; *pattern; pattern++) {
        int count = 0;
        if (*pattern != '%') { append(text, pattern, 1); continue; }
        switch (*++pattern) {
        case 'd': for (unsigned n = va_arg(arguments, int); n || !count; n /= 10) digits[39 - count++] = '0' + n % 10; break;
        case 'x': for (uint64_t n = va_arg(arguments, uint64_t); n; n >>= 4) digits[39 - count++] = "0123456789abcdef"[n & 15]; break;
        case 'g': append(text, digits, snprintf(digits, sizeof digits, "%g", va_arg(arguments, double))); break;
        case 's': { const char *s = va_arg(arguments, char *); append(text, s, strlen(s)); }
        }
        if (count) append(text, digits + 40 - count, count);
    }
    va_end(arguments);
}

static int fail(Machine *m, const char *cause) {
    Text message = {0};
    format(&message, "line %d: %s", m->line, m->error = cause);
    if (m->report && !message.failed) m->report(m->context, message.bytes);
    free(message.bytes);
    return m->token = END;
}

Entry *intern(Machine *m, const char *name, size_t length) {
    uint32_t hash = 2166136261u;
    for (size_t i = 0; i < length; i++) hash = (hash ^ (uint8_t)name[i]) * 16777619;
    if (m->entry_count >= m->bucket_count) {
        unsigned count = m->bucket_count ? 2 * m->bucket_count : 16;
        Entry **buckets = calloc(count, sizeof *buckets), *next;
        if (!buckets) return fail(m, "out of memory"), NULL;
        for (unsigned i = 0; i < m->bucket_count; i++)
            for (Entry *e = m->buckets[i]; e; e = next) next = e->next, e->next = buckets[e->hash & (count - 1)], buckets[e->hash & (count - 1)] = e;
        free(m->buckets), m->buckets = buckets, m->bucket_count = count;
    }
    Entry **link = &m->buckets[hash % m->bucket_count];
    for (; *link; link = &(*link)->next)
        if ((*link)->hash == hash && (*link)->length == length && !memcmp((*link)->name, name, length)) return (*link)->uses++, *link;
    if (!(*link = malloc(sizeof(Entry) + length + 1))) return fail(m, "out of memory"), NULL;
    **link = (Entry){.hash = hash, .length = length, .fixed = *name < 'a'};
    memcpy((*link)->name, name, length), (*link)->name[length] = 0, m->entry_count++;
    return *link;
}

int scan(Machine *m) {
    for (;;) {
        const char *start = m->at;
        char c = *m->at++;
        switch (c) {
        case 0: return m->at--, m->token = END;
        case '\n': m->line++;
        case ' ': case '\t': case '\r': continue;
        case '#': while (*m->at && *m->at != '\n') m->at++; continue;
        case '<': case '>': case '=': return m->token = *m->at != c ? c : (m->at++, c == '<' ? LEFT : c == '>' ? RIGHT : SAME);
        case '0' ... '9':
            m->literal = (Value){WHOLE, .whole = c - '0'};
            while (*m->at >= '0' && *m->at <= '9')
                if (__builtin_mul_overflow(m->literal.whole, 10, &m->literal.whole)) return fail(m, "too large");
                else m->literal.whole += *m->at++ - '0';
            if (*m->at == '.' || (*m->at | 32) == 'e') m->literal = (Value){REAL, .real = strtod(start, (char **)&m->at)};
            return m->token = NUMBER;
        case 'a' ... 'z': case 'A' ... 'Z': case '_':
            while ((unsigned)((*m->at | 32) - 'a') < 26 || *m->at == '_') m->at++;
            if (!(m->name = intern(m, start, m->at - start))) return END;
            for (int i = 0; i < 3; i++) if (!strcmp(m->name->name, KEYWORDS[i].word)) return m->token = KEYWORDS[i].token;
            return m->token = NAME;
        default: return strchr("+-*/%&|^(){};", c) ? m->token = c : fail(m, "stray character");
        }
    }
}

static int emit(Machine *m, int op, int operand) { uint32_t word = op | operand << 9; append(&m->code, &word, 4); return m->code.size / 4 - 1; }
static void patch(Machine *m, int at) { if (!m->code.failed) ((uint32_t *)m->code.bytes)[at] |= m->code.size / 4 << 9; }
static void expect(Machine *m, int token) { if (m->token == token) scan(m); else fail(m, "unexpected token"); }
static int name_number(Machine *m) { return m->name_count < 64 ? m->names[m->name_count] = m->name, m->name_count++ : fail(m, "too many names"); }
static int precedence(int token) {
    switch (token) {
    case '*': case '/': case '%': return 5;
    case '+': case '-': return 4;
    case LEFT: case RIGHT: return 3;
    case '&': case '|': case '^': return 2;
    default: return token == '<' || token == '>' || token == SAME;
    }
}

void expression(Machine *m, int least) {
    if (++m->depth > 200) fail(m, "too deep");
    else if (m->token == NUMBER) m->constants[m->constant_count & 63] = m->literal, emit(m, CONSTANT, m->constant_count++ & 63), scan(m);
    else if (m->token == NAME) {
        int number = name_number(m), i = 0;
        if (scan(m) == '(') {
            while (i < 7 && strcmp(BUILT_IN[i].name, m->names[number]->name)) i++;
            if (i == 7) fail(m, "no such function"); else expression(m, 6), emit(m, CALL, i);
        } else if (m->token == '=') m->names[number]->fixed ? fail(m, "constant") : (scan(m), expression(m, 0), emit(m, STORE, number));
        else emit(m, LOAD, number);
    } else expect(m, '('), expression(m, 0), expect(m, ')');
    for (int op; precedence(op = m->token) > least;) scan(m), expression(m, precedence(op)), emit(m, op, 0);
    m->depth--;
}

void statement(Machine *m) {
    int kind = m->token, top = m->code.size / 4, exit;
    if (kind == IF || kind == WHILE) {
        scan(m), expression(m, 0), exit = emit(m, UNLESS, 0), statement(m);
        if (kind == WHILE) emit(m, JUMP, top);
        patch(m, exit);
    } else if (kind == '{') {
        for (scan(m); m->token != '}' && m->token != END;) statement(m);
        expect(m, '}');
    } else if (kind == RETURN) scan(m), expression(m, 0), emit(m, STOP, 0), expect(m, ';');
    else expression(m, 0), expect(m, ';');
}

static double real(const Value *v) { return v->kind == WHOLE ? v->whole : v->kind == REAL ? v->real : v->kind == STRING ? atof(v->string->bytes) : NAN; }
#define ARITHMETIC(op) top--; if (top[0].kind == WHOLE && top[1].kind == WHOLE) top->whole = top->whole op top[1].whole; \
                       else *top = (Value){REAL, .real = real(top) op real(top + 1)}; break
#define BITWISE(op) if ((--top)->kind != WHOLE || top[1].kind != WHOLE) goto mistyped; top->whole = top->whole op top[1].whole; break

Value execute(Machine *m) {
    Value stack[256], *top = stack;
    for (const uint32_t *code = (uint32_t *)m->code.bytes, *next = code;;) {
        unsigned operand = *next >> 9;
        switch (*next++ & 511) {
        case CONSTANT: *++top = m->constants[operand]; break;
        case LOAD: *++top = m->names[operand]->value; break;
        case STORE: m->names[operand]->value = *top; break;
        case CALL: *top = (Value){REAL, .real = BUILT_IN[operand].function(real(top))}; break;
        case UNLESS: if (real(top--)) break;
        case JUMP: next = code + operand, top = stack; break;
        case '+': ARITHMETIC(+); case '-': ARITHMETIC(-); case '*': ARITHMETIC(*); case '/': ARITHMETIC(/);
        case '<': ARITHMETIC(<); case '>': ARITHMETIC(>); case SAME: ARITHMETIC(==);
        case '%': BITWISE(%); case '&': BITWISE(&); case '|': BITWISE(|); case '^': BITWISE(^);
        case LEFT: BITWISE(<<); case RIGHT: BITWISE(>>);
        default: return *top;
        }
    }
mistyped:
    return fail(m, "not a whole number"), (Value){NIL};
}

static unsigned get16(const uint8_t *p) { return p[0] << 8 | p[1]; }
static void put16(uint8_t *p, unsigned n) { p[0] = n >> 8, p[1] = n; }
static uint64_t get64(const void *p) { uint64_t n; memcpy(&n, p, 8); return n; }

/* Insert a cell into a page whose sorted offsets grow up, and whose cells grow down. */
int insert_cell(uint8_t *page, uint64_t key, const void *payload, uint8_t size) {
    int count = get16(page), low = 0, high = count, start = get16(page + 2) - size - 9;
    while (low < high) {
        int middle = (low + high) / 2;
        uint64_t other = __builtin_bswap64(get64(page + get16(page + 4 + 2 * middle)));
        if (other == key) return -1;
        if (other < key) low = middle + 1; else high = middle;
    }
    if (start < 6 + 2 * count) return -2;
    memmove(page + 6 + 2 * low, page + 4 + 2 * low, 2 * (count - low));
    for (int i = 0; i < 8; i++) page[start + i] = key >> (56 - 8 * i);
    page[start + 8] = size, memcpy(page + start + 9, payload, size);
    put16(page + 4 + 2 * low, start), put16(page, count + 1), put16(page + 2, start);
    return low;
}

typedef struct { uint64_t bits; unsigned count; uint8_t *at, *end; } Bits;
static inline void put_bits(Bits *b, uint64_t n, unsigned count) {
    b->bits |= n << b->count, b->count += count;
    if (b->count >= 32 && b->at + 8 <= b->end) memcpy(b->at, &b->bits, 8), b->at += 4, b->bits >>= 32, b->count -= 32;
}
static inline void put_number(Bits *b, uint32_t n) { int width = 31 - __builtin_clz(n + 1); put_bits(b, 1u << width, width + 1), put_bits(b, n + 1 - (1u << width), width); }

static inline __attribute__((always_inline)) size_t compress(const uint8_t *in, size_t size, Bits out, uint32_t *heads, uint32_t *chain, int width, int tries) {
    const uint8_t *first = out.at;
    for (size_t at = 0, literals = 0, repeat = 1; at + 16 < size;) {
        uint32_t *head = &heads[(get64(in + at) << (64 - 8 * width)) * 0x9E3779B97F4A7C15 >> 50], best = 0, distance = 0;
        for (uint32_t from = *head, left = tries; from && left-- && at - from < 1 << 17; from = chain[from & 0xFFFF]) {
            size_t length = 0;
            uint64_t difference = 0;
            __builtin_prefetch(in + chain[from & 0xFFFF]);
            while (at + length + 8 < size && !(difference = get64(in + from + length) ^ get64(in + at + length))) length += 8;
            if (difference) length += __builtin_ctzll(difference) / 8;
            if (4 * length + (at - from == repeat) > 4 * best) best = length, distance = at - from;
        }
        chain[at & 0xFFFF] = *head, *head = at;
        if (best < width) { at++; continue; }
        put_number(&out, at - literals);
        while (literals < at) put_bits(&out, HALVES[in[literals]] & 255, 8), literals++;
        put_number(&out, best - width), put_number(&out, distance == repeat ? 0 : distance);
        repeat = distance, literals = at += best;
    }
    return out.at - first;
}
#define LEVEL(width, tries) size_t compress_##width##_##tries(const uint8_t *in, size_t size, Bits *out, uint32_t *heads, uint32_t *chain) { \
    return compress(in, size, *out, heads, chain, width, tries); }
LEVEL(4, 1) LEVEL(5, 2) LEVEL(6, 16)

double entropy(const uint8_t *in, size_t size) {
    uint32_t counts[256] = {0}, most = 0;
    double sum = 0;
    for (size_t i = 0; i < size; i++) counts[in[i]]++;
    for (int i = 0; i < 256; i++) most = counts[i] > most ? counts[i] : most;
    for (int i = 0; i < 256; i++) if (counts[i]) sum -= counts[i] * log2((float)counts[i] / size);
    return most == size ? 0 : fmax(sum, 1);
}

uint64_t mix(const uint8_t *in, size_t size, uint64_t lanes[4]) {
    for (; size >= 32; size -= 32)
        for (int i = 0; i < 4; i++, in += 8) lanes[i] += get64(in) * 0xC2B2AE3D27D4EB4F, lanes[i] = (lanes[i] << 31 | lanes[i] >> 33) * WORDS[i];
    unsigned __int128 product = (unsigned __int128)(lanes[0] ^ lanes[1]) * (lanes[2] + lanes[3]);
    return product ^ product >> 64;
}
