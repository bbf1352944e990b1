// Norms of images, whose second axis is their channels.

#include "client/library/compositions/compositions.hpp"

namespace gpud::core::client {
namespace {

int64_t channel_count(const Value& x, size_t least_rank) {
  if (x.rank() < least_rank)
    fail(ErrorKind::invalid, "needs ", least_rank, " dimensions or more, not shape ", x.shape());
  return x.extent(1);
}

/// A vector with a value for each channel, so that it broadcasts to x.
Value by_channel(const Arguments& given, size_t input, DType dtype) {
  const Dims wanted{given[0].extent(1)};
  if (given[input].shape() != wanted)
    fail(ErrorKind::invalid, "input ", input + 1, " needs shape ", wanted, ", not ",
         given[input].shape());
  return given[input].as(dtype).as_column(given[0].rank() - 2);
}

/// The inputs from `first` on are a weight and a bias, if they are there.
Value scaled_and_rounded(Value y, const Arguments& given, size_t first) {
  if (given.has(first)) y = y * by_channel(given, first, y.dtype());
  if (given.has(first + 1)) y = y + by_channel(given, first + 1, y.dtype());
  return y.as(float_dtype_of(given[0], given[0]));
}

Value widened(const Value& x) {
  return x.as(accumulator_of(float_dtype_of(x, x)));
}

Value batch_norm(const Arguments& given) {
  channel_count(given[0], 2);
  const double eps = given.attributes.real(AttributeKey::eps, 1e-5);
  if (eps < 0) fail(ErrorKind::invalid, "'eps' is negative");
  const Value x = widened(given[0]);
  const Value factors = apply(Op::rsqrt, {by_channel(given, 2, x.dtype()) + eps});
  return scaled_and_rounded((x - by_channel(given, 1, x.dtype())) * factors, given, 3);
}

Value in_groups(const Arguments& given, int64_t groups) {
  const Dims shape = given[0].shape();
  const int64_t length = groups > 0 ? element_count(shape.with(0, 1)) / groups : 0;
  const Value rows = widened(given[0]).reshaped({shape[0], groups, length});
  const Attribute eps{AttributeKey::eps, {}, given.attributes.real(AttributeKey::eps, 1e-5)};
  return scaled_and_rounded(apply(Op::layer_norm, {rows}, {eps}).reshaped(shape), given, 1);
}

Value group_norm(const Arguments& given) {
  const int64_t channels = channel_count(given[0], 2);
  const int64_t groups = given.attributes.integer(AttributeKey::groups);
  if (groups < 1 || channels % groups != 0)
    fail(ErrorKind::invalid, channels, " channels do not make ", groups, " groups");
  return in_groups(given, groups);
}

Value instance_norm(const Arguments& given) {
  return in_groups(given, channel_count(given[0], 3));
}

}  // namespace

std::vector<Composition> norm_compositions() {
  return {
      {"batch_norm", 3, "eps", batch_norm, 2},
      {"group_norm", 1, "groups eps", group_norm, 2},
      {"instance_norm", 1, "eps", instance_norm, 2},
  };
}

}  // namespace gpud::core::client
