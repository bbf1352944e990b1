typedef float real;

extern "C" __global__ void axpy(real* y, const real* __restrict__ x, real alpha, unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += alpha * x[i];
}

__global__ void split(int* low, int* high, const int* x, int base) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  low[i] = x[i] % base;
  high[i] = x[i] / base;
}

__global__ void places(int* out) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
  out[(z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x] = x + 100 * y + 10000 * z;
}

__global__ void reverse(float* x) {
  extern __shared__ float shared[];
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  shared[threadIdx.x] = x[i];
  __syncthreads();
  x[i] = shared[blockDim.x - 1 - threadIdx.x];
}

__global__ void fours(float4* x) {
  float4& one = x[blockIdx.x * blockDim.x + threadIdx.x];
  one = make_float4(one.x + 1, one.y + 1, one.z + 1, one.w + 1);
}
