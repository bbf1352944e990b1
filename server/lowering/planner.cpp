#include "server/lowering/planner.hpp"

#include <utility>

#include "kernels/tasks/axes.hpp"
#include "kernels/tasks/code_size.hpp"
#include "protocol/wire/frame.hpp"
#include "server/lowering/matmul.hpp"

namespace gpud::core::server {
namespace {

size_t size_of_work(const Expression& value) {
  const Expression::Size size = value.size();
  return size.code + size.products;
}

}  // namespace

Operand Planner::temporary(const View& layout) {
  Operand operand{pool_.allocate(byte_count(layout.dtype, layout.shape)), layout};
  operand.view.offset = operand.block->offset;
  return operand;
}

const Candidate& Planner::kernel_for(Workload workload) const {
  static const Candidate usual;
  if (limits().portable_dtypes.contains(workload.dtype)) return usual;
  const auto found = limits().tuning.find(workload);
  return found != limits().tuning.end() ? found->second : usual;
}

Operand Planner::aligned_temporary(DType dtype, Dims shape) {
  constexpr int64_t cache_line = 64;
  const size_t last = shape.size() - 1;
  const int64_t length =
      std::exchange(shape[last], round_up(shape[last], cache_line / size_of(dtype)));
  return temporary(dtype, shape).part(last, 0, length);
}

void Planner::assign(const Operand& output, const Expression& value) {
  if (output.view.empty()) return;
  if (is_quantized(output.dtype())) {
    const size_t last = output.rank();
    assign(output.as_units(last), value.operand()->broadcast(output.shape()).as_units(last));
    return;
  }
  const Expression whole = fitted(value.to(output.dtype()));
  Listing listing = whole.list();
  if (!listing.products.empty()) {
    const Product& product = *listing.products[0];
    const auto is_overwritten = [&](const Operand& operand) { return operand.overlaps(output); };
    // The order of the sums depends on the result's layout too, and fusion must change no bit.
    const bool keeps_bits = !product.is_deferred || is_like_new(output.view);
    const bool in_place = keeps_bits && product.dtype == output.dtype() &&
                          product.shape == output.shape() && !is_overwritten(product.a) &&
                          !is_overwritten(product.b) &&
                          std::ranges::none_of(listing.operands, is_overwritten);
    const Operand result = in_place ? output : temporary(product.dtype, product.shape);
    const bool folded = multiply(*this, result, product, in_place ? &listing : nullptr);
    if (folded || (in_place && code_size(listing.formula) == 0)) return;
    listing.operands.insert(listing.operands.begin(), result);
  }
  map(output, std::move(listing));
}

void Planner::map(const Operand& output, Listing listing) {
  const bool folds = has_folds(listing.formula);
  Task task{Map{},
            {output.view},
            listing.counters.size(),
            std::move(listing.constants),
            {},
            std::move(listing.formula)};
  std::vector stored{output};
  task.operands.reserve(1 + listing.operands.size() + listing.counters.size());
  stored.reserve(1 + listing.operands.size());
  for (const Operand& operand : listing.operands) {
    Operand input = operand.broadcast(output.shape());
    if (input.overlaps(output) && (folds || !input.coincides_with(output)))
      input = copy_of(input, input.dtype());
    task.operands.push_back(input.view);
    stored.push_back(std::move(input));
  }
  for (const View& counter : listing.counters)
    task.operands.push_back(broadcast_to(counter, output.shape()));
  simplify_axes(task.operands, 0, folds ? 1 : 0);
  if (task.shape().empty()) {
    for (View& view : task.operands) view = insert_axis(view, 0);
  }
  push(std::move(task), stored);
}

Operand Planner::store(const Expression& value) {
  Operand result = temporary(value.dtype(), value.shape());
  assign(result, value);
  return result;
}

Operand Planner::copy_of(const Operand& input, DType dtype) {
  const View distinct = without_repeats(input.view);
  const Operand copy = temporary(dense_view_like(distinct, dtype));
  assign(copy, input.with(distinct));
  return copy.broadcast(input.shape());
}

Operand Planner::reshaped(const Operand& input, const Dims& shape) {
  const std::optional<View> view = reshape(input.view, shape);
  return view ? input.with(*view) : reshaped(store(input), shape);
}

bool Planner::fits(const Expression& value) const {
  const auto is_small = [&](const Expression::Size& size) {
    const size_t stored = 1 + size.products + size.operands;
    return size.products <= 1 && stored <= limits().max_operands &&
           stored + size.counters <= max_task_operands && size.constants <= max_task_constants &&
           size.code <= max_code_size;
  };
  return is_small(value.most()) || is_small(value.size());
}

Expression Planner::fitted(const Expression& value) {
  if (fits(value)) return value;
  std::vector<Expression> arguments = value.arguments();
  // `before` is a copy, since it may be one of the elements that are replaced.
  const auto replace = [&](Expression before, const Expression& after) {
    std::ranges::replace(arguments, before, after);
  };
  for (const Expression& argument : arguments) replace(argument, fitted(argument));
  while (!fits(value.with_arguments(arguments))) {
    const Expression largest = std::ranges::max(arguments, {}, size_of_work);
    replace(largest, store(largest));
  }
  return value.with_arguments(std::move(arguments));
}

Operand Planner::table(DType dtype, int64_t length, const std::function<Number(int64_t)>& entry) {
  Operand whole = temporary(dtype, {length});
  const int64_t size = size_of(dtype);
  const int64_t most = std::min(length, static_cast<int64_t>(max_payload_size) / size);
  const auto fill = [=, this](int64_t piece) {
    const Operand part = whole.part(0, piece * most, std::min(most, length - piece * most));
    std::vector<std::byte> bytes(part.shape()[0] * size);
    for (int64_t i = 0; i < part.shape()[0]; ++i) {
      const uint64_t bits = bits_of(entry(piece * most + i), dtype);
      std::memcpy(&bytes[i * size], &bits, size);
    }
    upload(part, bytes.data());
  };
  if (length > 0) repeat(divide_up(length, most), fill, most * size);
  return whole;
}

void Planner::later(std::function<void()> step, uint64_t bytes_moved) {
  jobs_.push(HostStep{std::move(step), bytes_moved});
}

void Planner::repeat(int64_t count, std::function<void(int64_t)> step, uint64_t bytes_moved) {
  struct Iteration {
    Planner& planner;
    std::function<void(int64_t)> step;
    int64_t index, count;
    uint64_t bytes_moved;

    void operator()() {
      step(index);
      if (++index < count) planner.later(*this, bytes_moved);
    }
  };
  if (count > 0) later(Iteration{*this, std::move(step), 0, count, bytes_moved}, bytes_moved);
}

void Planner::upload(const Operand& operand, const void* bytes) {
  ++transfers_;
  device_.write(*operand.block->memory, operand.view.offset,
                {static_cast<const std::byte*>(bytes), footprint(operand.view).size()});
}

void Planner::download(const Operand& operand, void* bytes) {
  ++transfers_;
  device_.read(*operand.block->memory, operand.view.offset,
               {static_cast<std::byte*>(bytes), footprint(operand.view).size()});
}

void Planner::push(Task task, const std::vector<Operand>& stored) {
  DeviceJob job{std::move(task), {}};
  job.blocks.reserve(stored.size());
  for (const Operand& operand : stored) job.blocks.push_back(operand.block);
  jobs_.push(std::move(job));
}

}  // namespace gpud::core::server
