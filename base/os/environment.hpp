#pragma once

// What a process can learn of its surroundings.

#include <string>

namespace gpud::core {

/// Empty if the variable is not set.
std::string environment_variable(const char* name);

bool has_aes_instructions();

}  // namespace gpud::core
