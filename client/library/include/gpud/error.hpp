// The exception, and how the other headers call the C interface.
#pragma once

#include <gpud/gpud.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace gpud {

class Error : public std::runtime_error {
 public:
  Error(gpud_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  gpud_status status() const { return status_; }

 private:
  gpud_status status_;
};

namespace detail {

inline void check(gpud_status status) {
  if (status != GPUD_OK) throw Error(status, gpud_last_error());
}

/// Calls a function whose last argument receives a new handle.
template <class Handle, class Create, class... Arguments>
std::shared_ptr<Handle> create(void (*free)(Handle*), Create function, Arguments... arguments) {
  Handle* handle = nullptr;
  check(function(arguments..., &handle));
  return {handle, free};
}

}  // namespace detail

}  // namespace gpud
