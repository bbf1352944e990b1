#include "user_kernels/arguments.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <random>
#include <sstream>

namespace gpuctl::kernels {
namespace {

[[noreturn]] void refuse_word(const std::string& why) {
  throw gpud::Error(GPUD_ERROR_INVALID, why);
}

/// Floats are between -1 and 1, and integers below 100.
void fill_at_random(const gpud::Tensor& tensor, uint32_t seed) {
  constexpr int64_t piece_length = 1 << 18;
  const gpud::DType dtype = tensor.dtype();
  const uint32_t integers = dtype == gpud::DType::boolean ? 2 : 100;
  const bool is_real = is_floating(dtype);
  std::mt19937 random(seed);
  const gpud::Tensor flat = tensor.reshape({-1});
  for (int64_t at = 0; at < flat.shape()[0]; at += piece_length) {
    const gpud::Tensor piece = flat.slice(0, at, at + piece_length);
    std::vector<float> values(static_cast<size_t>(piece.count()));
    for (float& value : values) {
      value = is_real ? static_cast<float>(random() >> 8U) / (1 << 23) - 1
                      : static_cast<float>(random() % integers);
    }
    std::vector<char> bytes(values.size() * gpud::size_of(dtype));
    gpud::convert(gpud::DType::f32, values.data(), dtype, bytes.data(), values.size());
    piece.write(bytes.data(), bytes.size());
  }
}

}  // namespace

gpud::Shape parse_extents(const std::string& words, const std::string& what) {
  gpud::Shape extents;
  bool is_valid = true;
  std::istringstream parts(words + 'x');
  for (std::string part; std::getline(parts, part, 'x');) {
    const char* end = part.data() + part.size();
    const auto [rest, error] = std::from_chars(part.data(), end, extents.emplace_back());
    is_valid = is_valid && error == std::errc() && rest == end && extents.back() > 0;
  }
  if (!is_valid) refuse_word(what + " is written as 4096 or 64x64, not '" + words + "'");
  return extents;
}

Argument::Argument(const std::string& word, uint32_t seed) : seed_(seed) {
  if (word.starts_with("zeros:") || word.starts_with("random:")) {
    parse_made_up(word);
    return;
  }
  Operand operand = open_operand(word);
  if (const auto* scalar = std::get_if<Scalar>(&operand)) {
    scalar_ = *scalar;
    return;
  }
  auto& file = std::get<NpyReader>(operand);
  shape_ = file.shape();
  dtype_ = file.dtype();
  is_fortran_order_ = file.is_fortran_order();
  bytes_ = file.read(std::accumulate(shape_.begin(), shape_.end(), size_t{1}, std::multiplies()));
}

void Argument::parse_made_up(const std::string& word) {
  filling_ = word.starts_with("zeros:") ? Filling::zeros : Filling::random;
  const std::string rest = word.substr(word.find(':') + 1);
  const size_t colon = rest.find(':');
  shape_ = parse_extents(rest.substr(0, colon), "the shape in " + word);
  if (colon == std::string::npos) return;
  for (const gpud::DType dtype : gpud::plain_dtypes()) {
    if (rest.substr(colon + 1) == gpud::name_of(dtype)) dtype_ = dtype;
  }
  if (!dtype_) refuse_word(word + " does not end in a dtype such as f32 or i32");
}

gpud::Tensor Argument::send_to(const gpud::Session& session,
                               std::optional<gpud::DType> wanted) const {
  if (scalar_) return std::visit([&](auto value) { return session.scalar(value); }, *scalar_);
  const gpud::DType dtype = dtype_.value_or(wanted.value_or(gpud::DType::f32));
  if (filling_ != Filling::stored) {
    gpud::Tensor tensor = session.zeros(dtype, shape_);
    if (filling_ == Filling::random) fill_at_random(tensor, seed_);
    return tensor;
  }
  if (!is_fortran_order_) return session.upload(dtype, shape_, bytes_.data(), bytes_.size());
  gpud::Shape axes(shape_.size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  const gpud::Tensor turned =
      session.upload(dtype, {shape_.rbegin(), shape_.rend()}, bytes_.data(), bytes_.size());
  return gpud::apply("copy", {turned.permute(axes)});  // or each run would copy it
}

std::vector<Argument> parse_arguments(const std::vector<std::string>& words) {
  std::vector<Argument> arguments;
  arguments.reserve(words.size());
  for (const std::string& word : words)
    arguments.emplace_back(word, static_cast<uint32_t>(arguments.size()));
  return arguments;
}

}  // namespace gpuctl::kernels
