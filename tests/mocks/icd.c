/* An OpenCL driver that crashes, hangs or lacks a symbol, as FAULT says. */

#include <signal.h>
#include <unistd.h>

#define CRASH 1
#define HANG 2
#define BROKEN 3

#if FAULT == BROKEN
extern int symbol_of_a_missing_dependency;
__attribute__((visibility("default"))) int* needs_it = &symbol_of_a_missing_dependency;
#endif

/* The first function that a loader calls. */
__attribute__((visibility("default"))) void* clGetExtensionFunctionAddress(const char* name) {
  (void)name;
  if (FAULT == CRASH) raise(SIGSEGV);
  sleep(120);
  return 0;
}
