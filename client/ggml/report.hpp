#pragma once

#include <gpud/gpud.hpp>

namespace gpud::ggml {

/// What $GPUD_REPORT asks to be told when the program ends.
class Report {
 public:
  /// Begins the profile, if one is wanted.
  explicit Report(Session session);

  /// To standard error, under the heading unless that is empty. It throws nothing.
  void print(const std::string& heading) const;

 private:
  Session session_;
  bool has_profile_ = false;
  bool has_counters_ = false;
};

}  // namespace gpud::ggml
