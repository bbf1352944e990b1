#pragma once

// The loader picks the clone that suits the processor. Clang cannot clone templates.
#if defined(__x86_64__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("default", "avx2")))
#else
#define VECTORISED
#endif
