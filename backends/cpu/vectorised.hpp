#pragma once

// The loader picks the clone that suits the processor. Clang cannot clone templates. Only a loop
// that works within the caches gains enough by the widest vectors to be worth a third clone.
#if defined(__x86_64__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("default", "avx2")))
#define WIDELY_VECTORISED __attribute__((target_clones("default", "avx2", "avx512f")))
#else
#define VECTORISED
#define WIDELY_VECTORISED
#endif
