#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { float values[]; };
shared float room[1 << 20];

void main() {
  room[int(values[0])] = values[1];
  barrier();
  values[gl_GlobalInvocationID.x] = room[int(values[2])];
}
