#pragma once

#include <cmath>

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// start + i * step, short of stop. It is the one family whose shape depends on its scalars'
/// values.
struct Arange : FamilyDefaults {
  static InputForm form(size_t /*input*/) { return InputForm::scalar; }

  static Dims shape(const Given<TensorRef>& call) {
    const auto scalar = [&](size_t input) { return call.inputs[input].scalar.value(); };
    return {length(scalar(0), scalar(1), scalar(2))};
  }

  static int64_t length(const Number& start, const Number& stop, const Number& step) {
    const double pace = real_of(step);
    if (pace == 0) fail(ErrorKind::invalid, "the step cannot be 0");
    double length = std::ceil((real_of(stop) - real_of(start)) / pace);
    if (are_integers(start, stop, step)) {
      const uint64_t low = word_of(pace > 0 ? start : stop);
      const uint64_t high = word_of(pace > 0 ? stop : start);
      const uint64_t stride = pace > 0 ? word_of(step) : -word_of(step);
      const bool any = static_cast<int64_t>(low) < static_cast<int64_t>(high);
      const uint64_t count = any ? (high - low - 1) / stride + 1 : 0;
      length = static_cast<double>(count);
    }
    if (!std::isfinite(length) || !std::isfinite(pace))
      fail(ErrorKind::invalid, "start, stop and step must be finite");
    const auto count =
        static_cast<int64_t>(std::clamp(length, 0.0, static_cast<double>(size_limit)));
    require_countable(count);
    return count;
  }

  /// Throws unless `dtype` holds each of the values.
  static void require_fitting(const Number& start, const Number& stop, const Number& step,
                              DType dtype) {
    if (info(dtype).category != Category::integer) return;
    if (!are_integers(start, stop, step))
      fail(ErrorKind::invalid, "needs integer scalars for ", dtype);
    const int64_t count = length(start, stop, step);
    if (count == 0) return;
    require_fit(start, dtype);
    require_fit(static_cast<int64_t>(word_of(start) + (count - 1) * word_of(step)), dtype);
  }

 private:
  static bool are_integers(const Number& start, const Number& stop, const Number& step) {
    return std::max({category_of(start), category_of(stop), category_of(step)}) <
           Category::floating;
  }

  /// Unsigned, so that differences cannot overflow.
  static uint64_t word_of(const Number& number) { return bits_of(number, DType::i64); }
};

}  // namespace gpud::core::families
