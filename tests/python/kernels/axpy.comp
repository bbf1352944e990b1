#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Y { float y[]; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(push_constant) uniform Scalars { float alpha; uint n; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  if (i < n) y[i] += alpha * x[i];
}
