#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpuctl {

/// What a program put out in several runs on one device. A line that differs between the baseline's
/// runs, such as a time, says nothing of another device.
class Outputs {
 public:
  void add(const std::string& output);

  struct Agreement {
    /// "same", "partly" if some lines could not be compared, "unknown" if none could, or "differs".
    std::string word;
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
