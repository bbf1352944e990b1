#version 450
// It takes 8 KiB of local memory for each thread of its group.
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Out { float neighbours[]; };

shared float rows[gl_WorkGroupSize.x * 2048];

void main() {
  uint own = gl_LocalInvocationID.x;
  rows[own * 2048] = float(own);
  barrier();
  neighbours[gl_GlobalInvocationID.x] = rows[(own ^ 1) * 2048];
}
