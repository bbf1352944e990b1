__kernel void multiply(__global float* c, __global const float* a, __global const float* b) {
  const size_t i = get_global_id(0);
  c[i] = a[i] * b[i];
}
