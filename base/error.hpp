#pragma once

#include <cstdint>
#include <exception>
#include <locale>
#include <new>
#include <sstream>
#include <stdexcept>
#include <string>

namespace gpud::core {

/// What the caller can do next. Numbered and explained as Error.Kind in gpud.capnp.
enum class ErrorKind : uint16_t {
  invalid,
  unsupported,
  out_of_memory,
  unavailable,
  timeout,
  state_lost,
  protocol,
  internal,
  wrong_result,
  denied,
  cancelled,
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

/// Joins the parts as a stream prints them, whatever the host program's locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

template <class... Parts>
[[noreturn]] void fail(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, text(parts...));
}

/// Gives any exception a kind.
inline Error to_error(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  if (dynamic_cast<const std::bad_alloc*>(&exception)) {
    return {ErrorKind::out_of_memory, "out of host memory"};
  }
  return {ErrorKind::internal, exception.what()};
}

}  // namespace gpud::core
