#pragma once

// Each target defines these two. It returns, or throws the error that bad input is owed.

#include <string>
#include <string_view>
#include <vector>

namespace gpud::fuzz {

void run(std::string_view input);

/// Valid inputs to start from.
std::vector<std::string> seeds();

}  // namespace gpud::fuzz
