#pragma once

#include <gpud/gpud.hpp>

#include "base/error.hpp"
#include "support/catch.hpp"

namespace gpud::test {

/// "kind: message" for the error that `action` throws, from the library or the daemon's own code.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const gpud::Error& error) {
    return core::text(gpud_status_name(error.status()), ": ", error.what());
  } catch (const core::Error& error) {
    return core::text(gpud_status_name(static_cast<int>(error.kind()) + 1), ": ", error.what());
  }
  return "no error";
}

inline bool is_error(const std::string& error, const std::string& kind, const std::string& part) {
  return error.starts_with(kind + ": ") && error.find(part) != std::string::npos;
}

}  // namespace gpud::test

/// The expression throws an error of this kind, whose message holds `part`.
#define CHECK_ERROR(expression, kind, part)                                                  \
  {                                                                                          \
    const std::string thrown = gpud::test::error_of([&] { static_cast<void>(expression); }); \
    INFO(#expression << " gave " << thrown);                                                 \
    CHECK(gpud::test::is_error(thrown, kind, part));                                         \
  }
