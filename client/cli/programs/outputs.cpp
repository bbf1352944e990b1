#include "programs/outputs.hpp"

#include <algorithm>
#include <sstream>

namespace gpuctl {
namespace {

/// Around the place where it starts to differ.
std::string excerpt_of(const std::string& line, size_t place) {
  constexpr size_t reach = 30;
  const size_t start = place - std::min(place, reach);
  return '"' + std::string(start > 0 ? "..." : "") + line.substr(start, 2 * reach) +
         (line.size() > start + 2 * reach ? "...\"" : "\"");
}

}  // namespace

void Outputs::add(const std::string& output) {
  std::istringstream lines(output);
  size_t count = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    if (count == lines_.size()) lines_.push_back(has_any_ ? std::nullopt : std::optional(line));
    if (lines_[count] != line) lines_[count].reset();
  }
  std::fill(lines_.begin() + static_cast<ptrdiff_t>(count), lines_.end(), std::nullopt);
  least_count_ = has_any_ ? std::min(least_count_, count) : count;
  has_any_ = true;
}

Outputs::Agreement Outputs::agreement_with(const Outputs& baseline) const {
  Agreement agreement{"unknown"};
  for (size_t at = 0; at < std::min(lines_.size(), baseline.lines_.size()); ++at) {
    const auto& own = lines_[at];
    const auto& other = baseline.lines_[at];
    if (!other) {
      ++agreement.unsteady_lines;
    } else if (!own) {
      return {"differs", 0, "line " + std::to_string(at + 1) + " changes from run to run"};
    } else if (*own != *other) {
      const auto place =
          static_cast<size_t>(std::ranges::mismatch(*own, *other).in1 - own->begin());
      return {"differs", 0,
              "line " + std::to_string(at + 1) + " is " + excerpt_of(*own, place) + ", not " +
                  excerpt_of(*other, place)};
    } else if (!own->empty()) {
      agreement.word = "same";
    }
  }
  if (least_count_ > baseline.lines_.size() || baseline.least_count_ > lines_.size()) {
    return {"differs", 0,
            "it has " + std::to_string(lines_.size()) + " lines, not " +
                std::to_string(baseline.lines_.size())};
  }
  if (agreement.word == "same" && agreement.unsteady_lines > 0) agreement.word = "partly";
  return agreement;
}

}  // namespace gpuctl
