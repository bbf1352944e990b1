typedef float real;

__kernel void axpy(__global real* y, __global const real* x, real alpha, uint n) {
  const uint i = get_global_id(0);
  if (i < n) y[i] += alpha * x[i];
}

__kernel void split(__global int* low, __global int* high, __constant int* x, int base) {
  const size_t i = get_global_id(0);
  low[i] = x[i] % base;
  high[i] = x[i] / base;
}

__kernel void places(__global int* out) {
  const size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  out[(z * get_global_size(1) + y) * get_global_size(0) + x] = x + 100 * y + 10000 * z;
}

__kernel void reverse(__global float* x, __local float* kept) {
  kept[get_local_id(0)] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[get_global_id(0)] = kept[get_local_size(0) - 1 - get_local_id(0)];
}

__kernel void fours(__global float4* x) { x[get_global_id(0)] += 1; }
