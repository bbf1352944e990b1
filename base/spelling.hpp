#pragma once

#include <string_view>
#include <vector>

namespace gpud::core {

/// The one of `words` that the fewest changes of a letter make of what was typed.
std::string_view nearest_word(std::string_view typed, const std::vector<std::string_view>& words);

}  // namespace gpud::core
