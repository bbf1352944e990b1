#pragma once

#include <cstdint>
#include <exception>
#include <initializer_list>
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

/// Refers to anything that a stream can print. Messages go through it so that one function formats
/// them all: a copy for each list of types would be a sixth of libgpud.
class TextPart {
 public:
  explicit TextPart(const char* words)
      : value_(words), print_([](std::ostream& out, const void* value) {
          out << static_cast<const char*>(value);
        }) {}

  /// Such as std::hex.
  using Manipulator = std::ios_base&(std::ios_base&);
  explicit TextPart(Manipulator& manipulator)
      : value_(reinterpret_cast<void*>(&manipulator)),
        print_([](std::ostream& out, const void* value) {
          out << reinterpret_cast<Manipulator*>(const_cast<void*>(value));
        }) {}

  template <class T>
  explicit TextPart(const T& part)
      : value_(static_cast<const void*>(&part)),
        print_([](std::ostream& out, const void* value) { out << *static_cast<const T*>(value); }) {
  }

  [[gnu::noinline]] static std::string join(std::initializer_list<TextPart> parts) {
    std::ostringstream out;
    out.imbue(std::locale::classic());
    for (const TextPart& part : parts) part.print_(out, part.value_);
    return out.str();
  }

  [[noreturn, gnu::noinline]] static void raise(ErrorKind kind,
                                                std::initializer_list<TextPart> parts) {
    throw Error(kind, join(parts));
  }

 private:
  const void* value_;
  void (*print_)(std::ostream& out, const void* value);
};

/// Joins the parts as a stream prints them, whatever the host program's locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  return TextPart::join({TextPart(parts)...});
}

template <class... Parts>
[[noreturn, gnu::cold]] void fail(ErrorKind kind, const Parts&... parts) {
  TextPart::raise(kind, {TextPart(parts)...});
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
