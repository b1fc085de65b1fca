/* Calls a function one instruction at a time. The driver that includes this names each call with a label. */
long step_through(const char *label, void *function, const long arguments[8]);

#define STEP(label, function, ...) step_through(label, function, (long[8]){__VA_ARGS__})
