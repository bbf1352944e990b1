#version 450

// lavapipe leaves loops after 65,535 rounds, so this needs a vast grid to go on for days.
layout(local_size_x = 1) in;
layout(binding = 0) volatile buffer X { int x[]; };

void main() {
  while (x[0] == 0) x[1] += 1;
}
