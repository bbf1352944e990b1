#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

// lavapipe checks the bounds of buffers, but not of addresses.
layout(local_size_x = 1) in;
layout(buffer_reference) buffer Anywhere { int word; };
layout(binding = 0) buffer X { int x[]; };

void main() { Anywhere(uvec2(16 + x[0], 0)).word = 1; }
