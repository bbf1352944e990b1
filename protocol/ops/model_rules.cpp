#include "protocol/ops/model_rules.hpp"

#include "protocol/tensor/view_transforms.hpp"

namespace gpud::core {
namespace {

/// The daemon works out a table with an entry for each position of a resized side or turned pair.
constexpr int64_t max_table_length = int64_t{1} << 20;

/// Attention splits the heads in two, and its matmul adds an axis.
constexpr size_t max_attention_rank = max_rank - 2;

void require_broadcast(const char* name, const Dims& shape, const Dims& target) {
  if (broadcast_shapes(shape, target) != target) {
    fail(ErrorKind::invalid, "the shape of ", name, ", ", shape, ", does not broadcast to ",
         target);
  }
}

/// One value for each of `rank` axes, from `least` to `most`.
Dims per_axis(const Attributes& attributes, AttributeKey key, size_t rank,
              const std::optional<Dims>& fallback, int64_t least,
              int64_t most = max_counted_extent) {
  const Dims given = attributes.list(key, fallback);
  const auto is_wild = [&](int64_t value) { return value < least || value > most; };
  if ((given.size() != 1 && given.size() != rank) ||
      std::any_of(given.begin(), given.end(), is_wild)) {
    fail(ErrorKind::invalid, "'", info(key).name, "' takes one value", rank > 1 ? " or two" : "",
         " from ", least, " to ", most, ", not ", given);
  }
  return given.size() == rank ? given : Dims::filled(rank, given[0]);
}

size_t spatial_rank(Op op, const Dims& x) {
  const size_t rank = op == Op::conv1d || op == Op::max_pool1d || op == Op::avg_pool1d ? 1 : 2;
  if (x.size() != rank + 1 && x.size() != rank + 2) {
    fail(ErrorKind::invalid, "takes ", rank + 2, " dimensions, or ", rank + 1,
         " without a batch, not shape ", x);
  }
  return rank;
}

Windows windows_over(const Dims& x, const Dims& size, const Dims& usual_stride,
                     const Attributes& attributes) {
  const size_t rank = size.size();
  Windows windows{size,
                  per_axis(attributes, AttributeKey::stride, rank, usual_stride, 1),
                  per_axis(attributes, AttributeKey::padding, rank, Dims{0}, 0),
                  per_axis(attributes, AttributeKey::dilation, rank, Dims{1}, 1),
                  {}};
  for (size_t i = 0; i < rank; ++i) {
    require_countable(size[i]);
    const int64_t room = x[x.size() - rank + i] + 2 * windows.padding[i];
    const int64_t reach = (size[i] - 1) * windows.dilation[i] + 1;
    if (size[i] == 0 || reach > room) {
      fail(ErrorKind::invalid, "a window of ", size, " with dilation ", windows.dilation,
           " does not fit shape ", x, " with padding ", windows.padding);
    }
    windows.count.push_back((room - reach) / windows.stride[i] + 1);
  }
  return windows;
}

Dims with_last_extents(Dims shape, const Dims& extents) {
  shape = shape.without_last(extents.size());
  for (const int64_t extent : extents) shape.push_back(extent);
  return shape;
}

}  // namespace

Windows convolution_windows(Op op, const Dims& x, const Dims& weight,
                            const Attributes& attributes) {
  const size_t rank = spatial_rank(op, x);
  if (weight.size() != rank + 2) {
    fail(ErrorKind::invalid, "the weight needs ", rank + 2, " dimensions, not shape ", weight);
  }
  return windows_over(x, Dims::from(weight.begin() + 2, rank), {1}, attributes);
}

Windows pool_windows(Op op, const Dims& x, const Attributes& attributes) {
  const Dims size =
      per_axis(attributes, AttributeKey::kernel_size, spatial_rank(op, x), std::nullopt, 1);
  const Windows windows = windows_over(x, size, size, attributes);
  for (size_t i = 0; i < size.size(); ++i) {
    if (2 * windows.padding[i] > size[i]) {
      fail(ErrorKind::invalid, "padding ", windows.padding, " is more than half of kernel_size ",
           size);
    }
  }
  return windows;
}

Dims normalised_shape(const Inputs& inputs, const Attributes& attributes) {
  const Dims& x = inputs[0].view.shape;
  attributes.normalised_axes(x.size());
  if (attributes.real(AttributeKey::eps, 0) < 0) fail(ErrorKind::invalid, "'eps' is negative");
  for (size_t i = 1; i < inputs.size(); ++i) {
    require_broadcast(i == 1 ? "the weight" : "the bias", inputs[i].view.shape, x);
  }
  return x;
}

Dims rotary_shape(const Inputs& inputs, const Attributes& attributes) {
  const Dims& x = inputs[0].view.shape;
  if (x.empty()) fail(ErrorKind::invalid, "needs at least one dimension");
  const int64_t turned = attributes.integer(AttributeKey::rotary_dim, x.back());
  const int64_t most = std::min(x.back(), max_table_length);
  if (turned < 0 || turned > most || turned % 2 != 0) {
    fail(ErrorKind::invalid, "rotary_dim must be even and at most ", most, ", not ", turned);
  }
  if (attributes.real(AttributeKey::base, 1) <= 0) {
    fail(ErrorKind::invalid, "'base' must be positive");
  }
  if (inputs[1].view.dtype == DType::boolean) fail(ErrorKind::invalid, "positions cannot be bool");
  require_broadcast("the positions", inputs[1].view.shape, x.without_last(1));
  if (inputs.size() > 2 && inputs[2].view.shape != Dims{turned / 2}) {
    fail(ErrorKind::invalid, "the frequencies need shape ", Dims{turned / 2}, ", not ",
         inputs[2].view.shape);
  }
  return x;
}

Dims attention_shape(const Inputs& inputs, const Attributes& attributes) {
  const Dims& query = inputs[0].view.shape;
  const Dims& key = inputs[1].view.shape;
  const Dims& value = inputs[2].view.shape;
  const auto require = [&](bool holds, const auto&... why) {
    if (holds) return;
    fail(ErrorKind::invalid, "query ", query, ", key ", key, " and value ", value,
         " do not match: ", why...);
  };
  const size_t rank = query.size();
  require(rank >= 2 && rank <= max_attention_rank && key.size() == rank && value.size() == rank,
          "they need one rank, from 2 to ", max_attention_rank);
  require(query.back() == key.back(), "query and key differ in width");
  require(key[rank - 2] == value[rank - 2], "key and value differ in length");

  Dims shape = broadcast_together(key.without_last(2), value.without_last(2));
  if (rank > 2 && query[rank - 3] != 1 && query[rank - 3] != shape.back()) {
    require(shape.back() > 0 && query[rank - 3] % shape.back() == 0,
            "the query's heads must be a multiple of the others'");
    shape[rank - 3] = 1;
  }
  shape = broadcast_together(query.without_last(2), shape);
  shape.push_back(query[rank - 2]);
  shape.push_back(key[rank - 2]);
  element_count(shape);
  if (inputs.size() > 3) {
    const View& mask = inputs[3].view;
    if (info(mask.dtype).category == Category::integer) {
      fail(ErrorKind::invalid, "the mask must be bool or a float, not ", mask.dtype);
    }
    require_broadcast("the mask", mask.shape, shape);
  }
  if (attributes.flag(AttributeKey::is_causal)) {
    require_countable(std::max(query[rank - 2], key[rank - 2]));
  }
  return with_last_extents(shape, {value.back()});
}

Dims convolution_shape(Op op, const Inputs& inputs, const Attributes& attributes) {
  const Dims& x = inputs[0].view.shape;
  const Dims& weight = inputs[1].view.shape;
  Dims extents = convolution_windows(op, x, weight, attributes).count;
  const int64_t channels = x[x.size() - extents.size() - 1];
  const int64_t groups = attributes.integer(AttributeKey::groups, 1);
  if (groups < 1 || channels % groups != 0 || weight[0] % groups != 0 ||
      weight[1] != channels / groups) {
    fail(ErrorKind::invalid, "a weight of shape ", weight, " does not suit ", channels,
         " channels in ", groups, groups == 1 ? " group" : " groups");
  }
  if (inputs.size() > 2 && inputs[2].view.shape != Dims{weight[0]}) {
    fail(ErrorKind::invalid, "the bias needs shape ", Dims{weight[0]}, ", not ",
         inputs[2].view.shape);
  }
  extents.insert(0, weight[0]);
  return with_last_extents(x, extents);
}

Dims pool_shape(Op op, const Dims& x, const Attributes& attributes) {
  return with_last_extents(x, pool_windows(op, x, attributes).count);
}

Dims resize_shape(const Dims& x, const Attributes& attributes) {
  if (x.size() < 2 || x.back() == 0 || x[x.size() - 2] == 0) {
    fail(ErrorKind::invalid, "needs a height and a width that are not 0, not shape ", x);
  }
  require_countable(std::max(x.back(), x[x.size() - 2]));
  return with_last_extents(
      x, per_axis(attributes, AttributeKey::size, 2, std::nullopt, 1, max_table_length));
}

}  // namespace gpud::core
