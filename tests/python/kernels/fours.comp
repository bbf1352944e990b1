#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer X { vec4 x[]; };

void main() { x[gl_GlobalInvocationID.x] += 1; }
