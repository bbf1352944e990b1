#pragma once

#include "top/readings.hpp"

namespace gpuctl {

struct ViewLine {
  std::string text;  // printable
  bool is_heading = false;
};

/// Columns are left out, the least needed first, until the tables fit the width. The devices of all
/// daemons come before any session, so that a low terminal shows those.
std::vector<ViewLine> view_of(const std::vector<Readings>& daemons, size_t width);

}  // namespace gpuctl
