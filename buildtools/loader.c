/* The library's entry point: a finder and loader, on `sys.meta_path`, of the modules in `modules`.
 *
 * mypyc's own way takes a stub library for each module, and runs importlib's Python for each import. This one
 * initialises a module's requirements by plain calls, unless another thread could be importing them too.
 */
#define COUNT(array) (sizeof array / sizeof *array)

static PyObject *library;

static int by_name(const void *name, const void *entry) {
    return strcmp(name, (*(Module *const *)entry)->name);
}

static Module *find(const char *name) {
    Module **entry = bsearch(name, modules, COUNT(modules), sizeof *modules, by_name);
    return entry ? *entry : NULL;
}

static bool succeeded(PyObject *result) {
    Py_XDECREF(result);
    return result != NULL;
}

static bool has_other_threads(void) {
    return PyThreadState_Next(PyInterpreterState_ThreadHead(PyInterpreterState_Get())) != NULL;
}

/* Set `__file__`, and for a package `__path__`, where its interpreted modules are found. */
static bool locate(Module *module) {
    PyObject *file = PyModule_GetFilenameObject(library);
    if (!file || PyModule_AddObject(module->object, "__file__", file) < 0)
        return false;
    if (!module->is_package)
        return true;
    PyObject *root = PyUnicode_Substring(file, 0, PyUnicode_FindChar(file, '/', 0, PY_SSIZE_T_MAX, -1));
    char folder[256];
    snprintf(folder, sizeof folder, "%s", strchr(module->name, '.'));
    for (char *dot; (dot = strchr(folder, '.'));)
        *dot = '/';
    PyObject *path = root ? Py_BuildValue("[N]", PyUnicode_FromFormat("%U%s", root, folder)) : NULL;
    Py_XDECREF(root);
    return PyModule_AddObject(module->object, "__path__", path) == 0;
}

static bool import_names(Module *module) {
    PyObject *imports = module->literals[module->imports], *globals = PyModule_GetDict(module->object);
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(imports); index++) {
        PyObject **import = PySequence_Fast_ITEMS(PyTuple_GET_ITEM(imports, index));
        if (!succeeded(CPyImport_ImportFromMany(import[0], import[1], import[2], globals)))
            return false;
    }
    return true;
}

static bool publish(Module *module) {
    PyObject *loaded = PyImport_GetModuleDict();
    PyObject *parent = module->parent ? module->parent->object : PyDict_GetItemString(loaded, "bitmill");
    return PyDict_SetItemString(loaded, module->name, module->object) == 0 &&
           PyModule_AddObjectRef(parent, strrchr(module->name, '.') + 1, module->object) == 0;
}

static bool require(Module *module);

static bool initialise(Module *module) {
    if (module->object)
        return true;
    bool done = (module->object = module->create()) && locate(module) && (!module->parent || require(module->parent));
    for (Module *const *other = module->requires; done && *other; other++)
        done = require(*other);
    done = done &&
           CPyStatics_Initialize(module->literals, module->strings, module->bytes, module->integers, module->floats,
                                 module->complex_numbers, module->tuples, module->frozensets) == 0 &&
           import_names(module) && defer_globals(module->object, module->open, module->looks_up_functions) &&
           module->execute(module->object) == 0 && publish(module);
    if (done)
        CPyImport_ReplaceModuleCache(module->cache, module->object);
    else
        Py_CLEAR(module->object);
    return module->is_ready = done;
}

static bool require(Module *module) {
    if (module->is_ready)
        return true;
    if (has_other_threads())
        return succeeded(PyImport_ImportModule(module->name)); /* which takes the module's lock */
    return initialise(module);
}

PyObject *import_compiled(PyObject *name) {
    Module *module = find(PyUnicode_AsUTF8(name));
    return require(module) ? Py_NewRef(module->object) : NULL;
}

/* `librt.vecs` imports `mypy_extensions`, and so `typing` and `re`, which take as long as Python's own start. It wants
 * only the integer types by which interpreted code says `vec[i64]`. So it is given stand-ins and then forgotten: an
 * interpreted import runs it again, with the real ones, and shares its types.
 */
int import_vecs(void) {
    static const char *const integers[] = {"i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"};
    PyObject *loaded = PyImport_GetModuleDict();
    if (has_other_threads() || PyDict_GetItemString(loaded, "mypy_extensions"))
        return (import_librt_vecs)();
    PyObject *stand_in = PyImport_AddModule("mypy_extensions");
    if (!stand_in)
        return -1;
    bool done = true;
    for (size_t index = 0; done && index < COUNT(integers); index++)
        done = PyModule_AddObjectRef(stand_in, integers[index], (PyObject *)&PyLong_Type) == 0;
    done = done && (import_librt_vecs)() == 0;
    PyDict_DelItemString(loaded, "mypy_extensions");
    if (!done || PyDict_DelItemString(loaded, "librt.vecs") < 0)
        return -1;
    return PyObject_SetAttrString(PyDict_GetItemString(loaded, "librt"), "vecs", NULL);
}

static PyObject *find_spec(PyObject *self, PyObject *arguments) {
    PyObject *name, *path, *target;
    if (!PyArg_ParseTuple(arguments, "U|OO", &name, &path, &target))
        return NULL;
    const char *text = PyUnicode_AsUTF8(name);
    if (!text || !find(text)) {
        PyErr_Clear();
        Py_RETURN_NONE;
    }
    return PyObject_CallMethod(PyImport_AddModule("_frozen_importlib"), "spec_from_loader", "OO", name, self);
}

static PyObject *is_package(PyObject *self, PyObject *name) {
    const char *text = PyUnicode_AsUTF8(name);
    return text ? PyBool_FromLong(find(text) && find(text)->is_package) : NULL;
}

static PyObject *create_module(PyObject *self, PyObject *spec) {
    PyObject *name = PyObject_GetAttrString(spec, "name");
    if (!name)
        return NULL;
    Module *module = find(PyUnicode_AsUTF8(name));
    Py_DECREF(name);
    return initialise(module) ? Py_NewRef(module->object) : NULL;
}

static PyObject *exec_module(PyObject *self, PyObject *module) {
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"find_spec", find_spec, METH_VARARGS},
    {"is_package", is_package, METH_O},
    {"create_module", create_module, METH_O},
    {"exec_module", exec_module, METH_O},
    {NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "bitmill.native__mypyc", NULL, -1, methods};

PyMODINIT_FUNC PyInit_native__mypyc(void) {
    CPy_Init();
    for (size_t index = 0; index < COUNT(caches); index++)
        *caches[index] = (CPyModuleCache)Py_None;
    if (intern_strings() < 0 || !(library = PyModule_Create(&definition)) ||
        PyList_Insert(PySys_GetObject("meta_path"), 0, library) < 0)
        return NULL;
    return library;
}
