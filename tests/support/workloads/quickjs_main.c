/* Evaluate a script with `scale` set, and print its value. */
#include <stdio.h>
#include <stdlib.h>

#include "quickjs.h"

int main(int argc, char **argv) {
  static char script[1 << 16];
  size_t size = fread(script, 1, sizeof script - 1, fopen(argv[1], "r"));
  JSRuntime *runtime = JS_NewRuntime();
  JS_SetMaxStackSize(runtime, 4 << 20); /* unoptimised builds have large frames */
  JSContext *context = JS_NewContext(runtime);
  JS_SetPropertyStr(context, JS_GetGlobalObject(context), "scale", JS_NewInt32(context, atoi(argv[2])));
  JSValue result = JS_Eval(context, script, size, "script", JS_EVAL_TYPE_GLOBAL);
  int failed = JS_IsException(result);
  puts(JS_ToCString(context, failed ? JS_GetException(context) : result));
  return failed;
}
