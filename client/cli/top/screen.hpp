#pragma once

#include "top/view.hpp"

struct screen;

namespace gpuctl {

/// The whole terminal, for as long as this lives. A signal that ends the program restores it too.
class Screen {
 public:
  /// Null if standard output is no terminal that can be drawn on.
  static std::unique_ptr<Screen> open();

  explicit Screen(screen* terminal) : terminal_(terminal) {}
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  /// Shows the daemons until then, at whatever size the terminal takes. False if the user quits.
  bool show(const std::vector<Readings>& daemons, Readings::Clock::time_point deadline);

 private:
  screen* terminal_;
};

}  // namespace gpuctl
