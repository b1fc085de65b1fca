/* What the loader knows of a compiled module, and the calls that lead mypyc's code to the loader. */
typedef bool (*Opener)(PyObject *owner); /* adds entry points. Given NULL, it only says whether they cannot wait */

typedef struct Module {
    const char *name;
    bool is_package;
    struct Module *parent;          /* NULL for `bitmill` itself, which is interpreted */
    struct Module *const *requires; /* ends in NULL */
    int imports;                    /* which literal holds the names to import */
    PyObject *(*create)(void);
    int (*execute)(PyObject *);
    Opener open;
    bool looks_up_functions;
    CPyModuleCache *cache;
    PyObject **literals;
    const char *const *strings, *const *bytes, *const *integers;
    const double *floats, *complex_numbers;
    const int *tuples, *frozensets;
    PyObject *object;
    bool is_ready;
} Module;

PyObject *import_compiled(PyObject *name);
int import_vecs(void);
PyObject *make_class(PyObject *template, PyObject *bases, PyObject *module_name);
void add_field(PyObject *owner, const char *name, getter get, setter set, const char *text, void *closure);
void add_function(PyObject *owner, const char *name, PyCFunction code, int flags, const char *text);
void add_integer(PyObject *owner, const char *name, const char *digits);

#define CPyType_FromTemplate(...) make_class(__VA_ARGS__)

/* Stands for `support.bits.lowest`, in whose arithmetic GCC does not see the instruction. */
static inline int64_t lowest_bit(int64_t bits) {
    return bits ? __builtin_ctzll(bits) : 64;
}

/* Give back the count on a result that something else holds. Once the callee is inlined, the two cancel. */
static inline void borrow_result(PyObject *result) {
    if (result)
        Py_SET_REFCNT(result, Py_REFCNT(result) - 1);
}

#define untrack_table(table) ((table).items ? PyObject_GC_UnTrack(VEC_T_BUF(table)) : (void)0)

/* An import within a function. */
#define CPyImport_IsInitialized(state) false
#define CPyImport_ImportNative(name, ...) import_compiled(name)

/* Every module would fetch these tables afresh. */
#define import_librt_strings() (LibRTStrings_API[0] ? 0 : import_librt_strings())
#define import_librt_vecs() (VecApi ? 0 : import_vecs())
