#include <cuda_fp16.h>

struct Pair {
  int first, second;
};

namespace tools {
template <int step>
__global__ void halves(__half2* out, const Pair* pairs, long long count) {
  out[pairs[count].first * step] = __floats2half2_rn(1, 2);
}
template __global__ void halves<2>(__half2*, const Pair*, long long);
}  // namespace tools

__global__ void by_value(int* out, Pair pair) { out[0] = pair.first; }
