/* Add a module's or a class's entry points when interpreted code first looks for an attribute: see entries.py. */
typedef struct Unopened {
    PyObject *owner;
    Opener fields, functions;
    struct Unopened *next;
} Unopened;

static Unopened *unopened;

/* The three below leave an exception set if memory runs out. */
static void add(PyObject *owner, const char *name, PyObject *value) {
    PyObject *key = value ? PyUnicode_InternFromString(name) : NULL;
    if (key)
        PyDict_SetDefault(PyType_Check(owner) ? ((PyTypeObject *)owner)->tp_dict : PyModule_GetDict(owner), key, value);
    Py_XDECREF(key);
    Py_XDECREF(value);
}

static void *kept(const void *record, size_t size) {
    void *copy = PyErr_Occurred() ? NULL : PyMem_Malloc(size);
    return copy ? memcpy(copy, record, size) : PyErr_NoMemory();
}

void add_field(PyObject *owner, const char *name, getter get, setter set, const char *text, void *closure) {
    PyGetSetDef *field = kept(&(PyGetSetDef){name, get, set, text, closure}, sizeof *field);
    add(owner, name, field ? PyDescr_NewGetSet((PyTypeObject *)owner, field) : NULL);
}

void add_function(PyObject *owner, const char *name, PyCFunction code, int flags, const char *text) {
    PyMethodDef *function = kept(&(PyMethodDef){name, code, flags, text}, sizeof *function);
    if (function && PyType_Check(owner))
        add(owner, name, PyDescr_NewMethod((PyTypeObject *)owner, function));
    else if (function)
        add(owner, name, PyCFunction_NewEx(function, owner, PyDict_GetItemString(PyModule_GetDict(owner), "__name__")));
}

void add_integer(PyObject *owner, const char *name, const char *digits) {
    add(owner, name, PyErr_Occurred() ? NULL : PyLong_FromString(digits, NULL, 10));
}

static bool defer(PyObject *owner, Opener fields, Opener functions) {
    Unopened *record = kept(&(Unopened){owner, fields, functions, unopened}, sizeof *record);
    if (record)
        unopened = record;
    return record != NULL;
}

/* No collection may run meanwhile: a finaliser could let another thread see half the entries. */
static void add_entries(PyObject *owner) {
    for (Unopened **link = &unopened, *record; (record = *link); link = &record->next)
        if (record->owner == owner) {
            int was_collecting = PyGC_Disable();
            *link = record->next;
            record->functions(owner);
            if (record->fields)
                record->fields(owner);
            PyMem_Free(record);
            if (was_collecting)
                PyGC_Enable();
            return;
        }
}

static PyObject *get_member(PyObject *object, PyObject *name);

static bool open_class(PyTypeObject *type) {
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(type->tp_mro); index++) {
        PyTypeObject *base = (PyTypeObject *)PyTuple_GET_ITEM(type->tp_mro, index);
        add_entries((PyObject *)base);
        if (base->tp_getattro == get_member) {
            base->tp_getattro = PyObject_GenericGetAttr;
            base->tp_setattro = PyObject_GenericSetAttr;
            PyType_Modified(base);
        }
    }
    PyType_Modified(type);
    return !PyErr_Occurred();
}

static PyObject *get_member(PyObject *object, PyObject *name) {
    return open_class(Py_TYPE(object)) ? PyObject_GenericGetAttr(object, name) : NULL;
}

static int set_member(PyObject *object, PyObject *name, PyObject *value) {
    return open_class(Py_TYPE(object)) ? PyObject_GenericSetAttr(object, name, value) : -1;
}

PyObject *make_class(PyObject *template, PyObject *bases, PyObject *module_name) {
    PyTypeObject shape = *(PyTypeObject *)template;
    Opener fields = (Opener)shape.tp_getset, functions = (Opener)shape.tp_methods;
    shape.tp_getset = NULL;
    shape.tp_methods = NULL;
    PyTypeObject *type = (PyTypeObject *)(CPyType_FromTemplate)((PyObject *)&shape, bases, module_name);
    if (!type || !defer((PyObject *)type, fields, functions))
        return NULL;
    if (functions(NULL) || (fields && fields(NULL)))
        return open_class(type) ? (PyObject *)type : NULL;
    type->tp_getattro = get_member;
    type->tp_setattro = set_member;
    return (PyObject *)type;
}

static bool open_module(PyObject *module) {
    PyObject *value;
    add_entries(module);
    Py_SET_TYPE(module, &PyModule_Type);
    for (Py_ssize_t position = 0; PyDict_Next(PyModule_GetDict(module), &position, NULL, &value);)
        if (PyType_Check(value) && ((PyTypeObject *)value)->tp_getattro == get_member)
            open_class((PyTypeObject *)value);
    return !PyErr_Occurred();
}

/* The import system asks every module for `__spec__` and the like. */
static PyObject *get_global(PyObject *module, PyObject *name) {
    bool is_special = PyUnicode_GET_LENGTH(name) > 1 && PyUnicode_READ_CHAR(name, 1) == '_' &&
                      PyUnicode_READ_CHAR(name, 0) == '_' && PyUnicode_CompareWithASCIIString(name, "__dict__") != 0;
    return is_special || open_module(module) ? PyModule_Type.tp_getattro(module, name) : NULL;
}

static PyTypeObject UnopenedModule = {PyVarObject_HEAD_INIT(NULL, 0) "module", .tp_getattro = get_global};

/* Call this before a module runs. One whose own code looks up its functions needs them at once. */
static bool defer_globals(PyObject *module, Opener functions, bool is_urgent) {
    UnopenedModule.tp_base = &PyModule_Type;
    if (PyType_Ready(&UnopenedModule) < 0 || !defer(module, NULL, functions))
        return false;
    if (is_urgent)
        add_entries(module);
    Py_SET_TYPE(module, &UnopenedModule);
    return !PyErr_Occurred();
}
