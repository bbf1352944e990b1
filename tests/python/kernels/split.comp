#version 450
layout(local_size_x = 32) in;
layout(set = 1, binding = 0) readonly buffer X { int x[]; };
layout(binding = 7) buffer High { int high[]; };
layout(binding = 2) buffer Low { int low[]; };
layout(binding = 3) uniform Scalars { int base; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  if (i >= x.length()) return;
  low[i] = x[i] % base;
  high[i] = x[i] / base;
}
