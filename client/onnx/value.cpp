#include "value.hpp"

#include <numeric>

namespace gpud::onnx {
namespace {

std::vector<Tensor> tensors_of(const Values& values) {
  std::vector<Tensor> tensors;
  tensors.reserve(values.size());
  for (const Value& value : values) tensors.push_back(value.tensor());
  return tensors;
}

/// `on_host` is asked only if all the inputs are known, and may decline.
template <class OnHost, class OnDevice>
Value derive(const Values& inputs, const OnHost& on_host, const OnDevice& on_device) {
  std::vector<const Known*> known;
  InputSet sources = 0;
  for (const Value& input : inputs) {
    if (input.known() != nullptr) known.push_back(input.known());
    sources |= input.sources();
  }
  std::optional<Known> result;
  if (known.size() == inputs.size()) result = on_host(known);
  const Session& session = inputs[0].session();
  if (result && sources == 0) return {session, std::move(*result)};
  return {session, on_device(tensors_of(inputs)), std::move(result), sources};
}

Tensor scalar_of(const Session& session, const Known& one) {
  if (is_float(one.dtype)) return session.scalar(one.values<double>()[0]);
  const int64_t number = one.values<int64_t>()[0];
  return one.dtype == DType::boolean ? session.scalar(number != 0) : session.scalar(number);
}

}  // namespace

void refuse(const std::string& reason) {
  throw Error(GPUD_ERROR_INVALID, reason);
}

std::string text_of(const Shape& shape) {
  std::string text;
  for (const int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return '[' + text + ']';
}

size_t resolve_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count)
    refuse("axis " + std::to_string(axis) + " is out of range for " + std::to_string(rank) +
           " dimensions");
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

Value::Value(const Session& session, Tensor tensor)
    : Value(session, std::move(tensor), std::nullopt, 0) {}

Value::Value(const Session& session, Known known)
    : session_(&session), dtype_(known.dtype), shape_(known.shape) {
  if (count() <= most_known) {
    known_ = std::make_shared<const Known>(std::move(known));
  } else {
    tensor_ = session.upload(dtype_, shape_, known.bytes.data(), known.bytes.size());
  }
}

Value::Value(const Session& session, Tensor tensor, std::optional<Known> known, InputSet sources)
    : session_(&session),
      dtype_(tensor.dtype()),
      shape_(tensor.shape()),
      tensor_(std::move(tensor)) {
  if (!known) return;
  known_ = std::make_shared<const Known>(std::move(*known));
  sources_ = sources;
}

// A scalar fuses as a constant, and can change without a new program.
Tensor Value::tensor() const {
  if (is_fixed() && count() == 1 && dtype_ != DType::u64) {
    const Tensor scalar = astype(scalar_of(*session_, *known_), dtype_);
    return shape_.empty() ? scalar : scalar.broadcast_to(shape_);
  }
  return tensor_ ? *tensor_
                 : session_->upload(dtype_, shape_, known_->bytes.data(), known_->bytes.size());
}

Value Value::like(double number) const {
  return {*session_, Known::of(dtype_, {}, std::vector{number})};
}

Value Value::list(const Shape& integers) const {
  return {*session_, Known::of(DType::i64, {static_cast<int64_t>(integers.size())}, integers)};
}

Value Value::counting(int64_t count) const {
  const std::vector range{session_->scalar(0), session_->scalar(count), session_->scalar(1)};
  return {*session_, gpud::apply("arange", range, {{"dtype", DType::i32}})};
}

Value Value::as(DType dtype) const {
  if (dtype == dtype_) return *this;
  return derive(
      {*this}, [&](const auto& known) { return known[0]->as(dtype); },
      [&](const auto& tensors) { return astype(tensors[0], dtype); });
}

template <class OnHost, class OnDevice>
Value Value::viewed(int64_t count, const OnHost& on_host, const OnDevice& on_device) const {
  std::optional<Known> known;
  if (known_ && count <= most_known) known = on_host(*known_);
  if (known && !tensor_) return {*session_, std::move(*known)};
  return {*session_, on_device(tensor()), std::move(known), sources_};
}

Value Value::reshaped(const Shape& shape) const {
  if (count_of(shape) != count())
    refuse("cannot reshape " + text_of(shape_) + " to " + text_of(shape));
  return viewed(
      count(), [&](const Known& x) { return Known{x.dtype, shape, x.bytes}; },
      [&](const Tensor& x) { return x.reshape(shape); });
}

Value Value::permuted(const Shape& axes) const {
  Shape extents;
  Shape strides;
  Shape sorted;
  for (const int64_t given : axes) {
    const size_t axis = resolve_axis(given, rank());
    extents.push_back(shape_[axis]);
    strides.push_back(strides_of(shape_)[axis]);
    sorted.push_back(static_cast<int64_t>(axis));
  }
  std::sort(sorted.begin(), sorted.end());
  if (axes.size() != rank() || std::unique(sorted.begin(), sorted.end()) != sorted.end())
    refuse("axes " + text_of(axes) + " are no order for shape " + text_of(shape_));
  return viewed(
      count(), [&](const Known& x) { return x.strided(0, extents, strides); },
      [&](const Tensor& x) { return x.permute(axes); });
}

// A scalar that is spread stays a view, so that a program does not depend on how far.
Value Value::broadcast(const Shape& shape) const {
  if (broadcast_of(shape_, shape) != shape)
    refuse("shape " + text_of(shape_) + " does not broadcast to " + text_of(shape));
  std::optional<Known> known;
  if (known_ && count_of(shape) <= most_known) known = known_->broadcast(shape);
  return {*session_, tensor().broadcast_to(shape), std::move(known), sources_};
}

Value Value::expanded(int64_t axis) const {
  Shape shape = shape_;
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(resolve_axis(axis, rank() + 1)), 1);
  return reshaped(shape);
}

Value Value::squeezed(int64_t axis) const {
  if (extent(axis) != 1)
    refuse("cannot squeeze axis " + std::to_string(axis) + " of shape " + text_of(shape_));
  Shape shape = shape_;
  shape.erase(shape.begin() + static_cast<ptrdiff_t>(resolve_axis(axis, rank())));
  return reshaped(shape);
}

Value Value::with_axis_moved(int64_t from, int64_t to) const {
  Shape axes(rank());
  std::iota(axes.begin(), axes.end(), 0);
  const auto moved = static_cast<ptrdiff_t>(resolve_axis(from, rank()));
  axes.erase(axes.begin() + moved);
  axes.insert(axes.begin() + static_cast<ptrdiff_t>(resolve_axis(to, rank())), moved);
  return permuted(axes);
}

Value Value::part(int64_t axis, int64_t first, int64_t count, int64_t step) const {
  const size_t index = resolve_axis(axis, rank());
  if (count == 0) first = 0;
  if (count <= 1) step = step > 0 || count == 0 ? std::clamp<int64_t>(step, 1, INT32_MAX) : -1;
  const int64_t last = first + (std::clamp<int64_t>(count, 0, shape_[index]) - 1) * step;
  if (count < 0 || count > shape_[index] ||
      (count > 0 && (std::min(first, last) < 0 || std::max(first, last) >= shape_[index]))) {
    refuse("axis " + std::to_string(axis) + " of shape " + text_of(shape_) + " has no " +
           std::to_string(count) + " elements from " + std::to_string(first));
  }
  Shape shape = shape_;
  shape[index] = count;
  const auto on_host = [&](const Known& x) {
    Shape strides = strides_of(shape_);
    const int64_t start = first * std::exchange(strides[index], strides[index] * step);
    return x.strided(start, shape, strides);
  };
  const int64_t stop = count == 0 ? 0
                       : step > 0 ? last + 1
                       : last > 0 ? last - 1
                                  : -shape_[index] - 1;
  return viewed(count_of(shape), on_host,
                [&](const Tensor& x) { return x.slice(axis, first, stop, step); });
}

Value Value::padded_to(size_t rank) const {
  Shape shape = shape_;
  shape.resize(std::max(rank, shape.size()), 1);
  return reshaped(shape);
}

void require_shape(const char* name, const Value& x, const Shape& shape) {
  if (x.shape() != shape)
    refuse(std::string("its ") + name + " must have shape " + text_of(shape) + ", not " +
           text_of(x.shape()));
}

Value required_up_to(const Value& x, int64_t most) {
  const Value indices = where(x < 0, x.like(static_cast<double>(most + 1)), x);
  return take(x.counting(most + 1), indices, 0).as(x.dtype());
}

Value compute(const std::string& op, const Values& inputs,
              const std::vector<Attribute>& attributes) {
  return derive(
      inputs,
      [&](const auto& known) {
        return attributes.empty() ? apply_on_host(op, known) : std::nullopt;
      },
      [&](const auto& tensors) { return gpud::apply(op, tensors, attributes); });
}

Value reduce(const std::string& op, const Value& x, const Shape& axes) {
  if (axes.empty()) return x;
  const auto on_host = [&](const auto& known) {
    std::optional<Known> total;
    if (x.rank() == 1 && axes.size() == 1 && resolve_axis(axes[0], 1) == 0)
      total = reduce_on_host(op, *known[0]);
    if (total) total->shape = {1};
    return total;
  };
  return derive({x}, on_host, [&](const auto& tensors) {
    return gpud::apply(op, tensors, {{"axis", axes}, {"keepdims", true}});
  });
}

Value concat(const Values& parts, int64_t axis) {
  const bool is_first = resolve_axis(axis, parts.at(0).rank()) == 0;
  if (parts.size() == 1) return parts[0];
  return derive(
      parts, [&](const auto& known) { return is_first ? concat_on_host(known) : std::nullopt; },
      [&](const auto& tensors) { return gpud::apply("concat", tensors, {{"axis", axis}}); });
}

Value stack(Values parts, int64_t axis) {
  for (Value& part : parts) part = part.expanded(axis);
  return concat(parts, axis);
}

Value take(const Value& x, const Value& indices, int64_t axis) {
  const bool is_first = resolve_axis(axis, x.rank()) == 0;
  if (indices.is_fixed() && indices.rank() == 0) {
    const int64_t index = indices.known()->values<int64_t>()[0];
    return x.at(axis, index < 0 ? index + x.extent(axis) : index);
  }
  return derive(
      {x, indices},
      [&](const auto& known) {
        return is_first ? take_on_host(*known[0], *known[1]) : std::nullopt;
      },
      [&](const auto& tensors) { return gpud::apply("take", tensors, {{"axis", axis}}); });
}

// The widths of gpud's own `pad` are attributes, and a new one would take a new program.
Value pad(Value x, const Shape& before, const Shape& after, const Value& value) {
  for (size_t index = 0; index < before.size(); ++index) {
    const auto axis = static_cast<int64_t>(x.rank() - before.size() + index);
    const auto border = [&](int64_t width) {
      Shape shape = x.shape();
      shape[static_cast<size_t>(axis)] = width;
      return value.reshaped({}).as(x.dtype()).broadcast(shape);
    };
    Values parts{x};
    if (before[index] > 0) parts.insert(parts.begin(), border(before[index]));
    if (after[index] > 0) parts.push_back(border(after[index]));
    const int64_t length = before[index] + x.extent(axis) + after[index];
    x = concat(parts, axis);
    if (before[index] < 0 || after[index] < 0)
      x = x.part(axis, std::max<int64_t>(-before[index], 0), length);
  }
  return x;
}

}  // namespace gpud::onnx
