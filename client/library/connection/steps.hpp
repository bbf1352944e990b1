#pragma once

#include "base/error.hpp"

namespace gpud::core::client {

/// A failure to reach a daemon, with the step as gpud_last_error_step names it.
class StepError : public Error {
 public:
  StepError(const Error& error, const char* failed) : Error(error), step(failed) {}

  const char* step;
};

template <class Action>
auto in_step(const char* step, const Action& action) {
  try {
    return action();
  } catch (const StepError&) {
    throw;
  } catch (const Error& error) {
    throw StepError(error, step);
  }
}

}  // namespace gpud::core::client
