#version 450

// A constant id, in place of a number, leaves the size of a group open.
layout(local_size_x_id = 0) in;

layout(binding = 0) writeonly buffer C { float c[]; };
layout(binding = 1) readonly buffer A { float a[]; };
layout(binding = 2) readonly buffer B { float b[]; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  c[i] = a[i] * b[i];
}
