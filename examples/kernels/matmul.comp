#version 450

// c = a @ b, for n x n matrices. Each group keeps a tile of each factor in shared memory.

#define TILE 16

layout(local_size_x = TILE, local_size_y = TILE) in;

layout(binding = 0) writeonly buffer C { float c[]; };
layout(binding = 1) readonly buffer A { float a[]; };
layout(binding = 2) readonly buffer B { float b[]; };
layout(push_constant) uniform Sizes { int n; };

shared float a_tile[TILE][TILE], b_tile[TILE][TILE];

void main() {
  const int x = int(gl_LocalInvocationID.x), y = int(gl_LocalInvocationID.y);
  const int column = int(gl_GlobalInvocationID.x), row = int(gl_GlobalInvocationID.y);
  float sum = 0;
  for (int first = 0; first < n; first += TILE) {
    a_tile[y][x] = row < n && first + x < n ? a[row * n + first + x] : 0;
    b_tile[y][x] = column < n && first + y < n ? b[(first + y) * n + column] : 0;
    barrier();
    for (int k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
    barrier();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}
