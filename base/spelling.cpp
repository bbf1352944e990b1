#include "base/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gpud::core {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> distances(b.size() + 1);  // from what has been read of a, to each start of b
  std::iota(distances.begin(), distances.end(), 0);
  for (const char letter : a) {
    size_t diagonal = distances[0]++;
    for (size_t i = 1; i <= b.size(); ++i) {
      const size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal =
          std::exchange(distances[i], std::min({replaced, distances[i] + 1, distances[i - 1] + 1}));
    }
  }
  return distances.back();
}

}  // namespace

std::string_view nearest_word(std::string_view typed, const std::vector<std::string_view>& words) {
  constexpr size_t most_letters = 64;
  typed = typed.substr(0, most_letters);
  return *std::min_element(words.begin(), words.end(), [&](std::string_view a, std::string_view b) {
    return edit_distance(typed, a) < edit_distance(typed, b);
  });
}

}  // namespace gpud::core
