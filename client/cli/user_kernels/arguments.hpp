#pragma once

// What the words after a kernel's file stand for.

#include "commands.hpp"
#include "operands.hpp"

namespace gpuctl::kernels {

inline bool is_floating(gpud::DType dtype) {
  using enum gpud::DType;
  return dtype == f16 || dtype == bf16 || dtype == f32 || dtype == f64;
}

/// As "1024x768". `what` names it in an error.
gpud::Shape parse_extents(const std::string& words, const std::string& what);

/// A scalar, a .npy file, zeros:SHAPE[:DTYPE] or random:SHAPE[:DTYPE].
class Argument {
 public:
  /// It reads a file whole, since each device needs it. `seed` tells random tensors apart.
  Argument(const std::string& word, uint32_t seed);

  bool is_scalar() const { return scalar_.has_value(); }
  bool is_zeros() const { return filling_ == Filling::zeros; }

  /// A made-up tensor that names no dtype takes `wanted`, or else f32.
  gpud::Tensor send_to(const gpud::Session& session, std::optional<gpud::DType> wanted) const;

 private:
  enum class Filling : uint8_t { stored, zeros, random };

  void parse_made_up(const std::string& word);

  std::optional<Scalar> scalar_;
  Filling filling_ = Filling::stored;
  gpud::Shape shape_;
  std::optional<gpud::DType> dtype_;
  std::vector<char> bytes_;  // of a file
  bool is_fortran_order_ = false;
  uint32_t seed_;
};

std::vector<Argument> parse_arguments(const std::vector<std::string>& words);

}  // namespace gpuctl::kernels
