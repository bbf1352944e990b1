#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

namespace gpud::core::server {

/// Something spelled out as integers, so that equal things can be found.
using Words = std::vector<int64_t>;

struct HashOfWords {
  size_t operator()(const Words& words) const {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(int64_t)});
  }
};

template <class Value>
using ByWords = std::unordered_map<Words, Value, HashOfWords>;

}  // namespace gpud::core::server
