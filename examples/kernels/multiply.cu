__global__ void multiply(float* c, const float* a, const float* b) {
  const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  c[i] = a[i] * b[i];
}
