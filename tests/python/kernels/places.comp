#version 450
layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
layout(binding = 0) buffer Out { int places[]; };

void main() {
  const uvec3 at = gl_GlobalInvocationID, grid = gl_NumWorkGroups * gl_WorkGroupSize;
  places[(at.z * grid.y + at.y) * grid.x + at.x] = int(at.x + 100 * at.y + 10000 * at.z);
}
