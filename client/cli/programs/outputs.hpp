#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpuctl {

/// What a program put out in several runs on one device. A line that differs between those, such as
/// a time, says nothing of the device.
class Outputs {
 public:
  void add(const std::string& output);

  struct Agreement {
    std::string word;  // "same", "differs", or "unknown" if no line could be compared
    size_t unsteady_lines = 0;
    std::string difference;  // the first, with both its forms
  };

  Agreement agreement_with(const Outputs& baseline) const;

 private:
  std::vector<std::optional<std::string>> lines_;
  size_t least_count_ = 0;  // of a run's lines
  bool has_any_ = false;
};

}  // namespace gpuctl
