__kernel void stray(__global volatile int* x) { x[-((size_t)x / sizeof(int))] = 1; }

__kernel void endless(__global volatile int* x) {
  while (x[0] == 0) x[1] += 1;
}
