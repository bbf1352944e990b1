#include "reference/table.hpp"

#include "reference/functions.hpp"

namespace gpud::reference {
namespace {

int kind_of(DType dtype) {
  return is_float(dtype) ? 2 : dtype == DType::boolean ? 0 : 1;
}

DType promoted_pair(DType a, DType b) {
  if (a == b) return a;
  if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
  if (is_unsigned(a) == is_unsigned(b)) {
    return bytes_of(a) == bytes_of(b) ? DType::f32 : bytes_of(a) > bytes_of(b) ? a : b;
  }
  if (is_unsigned(a)) std::swap(a, b);
  for (const DType wide : {DType::i16, DType::i32, DType::i64}) {
    if (bytes_of(wide) >= bytes_of(a) && bytes_of(wide) > bytes_of(b)) return wide;
  }
  return DType::f64;
}

Expected elementwise(const Function& function, std::vector<Array> inputs) {
  if (function.name == std::string("where")) inputs[0] = converted(inputs[0], DType::boolean);
  const DType dtype = promoted(inputs);
  Shape shape;
  for (const Array& input : inputs) shape = broadcast(shape, input.shape);
  for (Array& input : inputs) {
    const Array values = converted(input, dtype);
    input = tabulate(dtype, shape, [&](const Shape& index) {
              return Estimate{element(values, index)};
            }).array;
  }
  return evaluate(function, inputs);
}

/// For each line, the row-major positions of its elements.
std::vector<std::vector<size_t>> line_positions(const Shape& shape, const Shape& axes) {
  Shape others = shape;
  for (const int64_t axis : axes) others[axis < 0 ? axis + std::ssize(shape) : axis] = 1;
  std::vector<std::vector<size_t>> lines(count_of(others));
  size_t next = 0;
  for_each_index(shape,
                 [&](const Shape& index) { lines[position(others, index)].push_back(next++); });
  return lines;
}

}  // namespace

const References& all_references() {
  static const References table = [] {
    References all;
    for (const auto part :
         {image_references, model_references, movement_references, quantized_references,
          reduction_references, arrangement_references, contraction_references, layer_references,
          random_references, search_references}) {
      all.merge(part());
    }
    for (const auto list : {all_functions, composed_functions}) {
      for (const Function& function : list())
        all[function.name] = [&](const Call& call) { return elementwise(function, call.inputs); };
    }
    return all;
  }();
  return table;
}

DType promoted(const std::vector<Array>& inputs) {
  DType tensors = DType::boolean;
  DType scalars = DType::boolean;
  for (const Array& input : inputs) {
    DType& common = input.is_scalar ? scalars : tensors;
    common = promoted_pair(common, input.dtype);
  }
  if (kind_of(scalars) <= kind_of(tensors)) return tensors;
  return is_float(scalars) ? DType::f32 : DType::i64;
}

Expected tabulate(DType dtype, const Shape& shape,
                  const std::function<Estimate(const Shape& index)>& at) {
  Expected expected{{dtype, shape, {}}, {}};
  for_each_index(shape, [&](const Shape& index) { expected.append(at(index)); });
  return expected;
}

Expected map_lines(const Array& x, const Shape& axes, DType dtype, const Shape& shape,
                   const LineFunction& function) {
  const auto sources = line_positions(x.shape, axes);
  const auto targets = line_positions(shape, axes);
  std::vector<Estimate> results(count_of(shape));
  for (size_t n = 0; n < sources.size(); ++n) {
    Line line;
    for (const size_t at : sources[n]) line.push_back(x.values[at]);
    const std::vector<Estimate> mapped = function(line);
    for (size_t i = 0; i < targets[n].size(); ++i) results[targets[n][i]] = mapped.at(i);
  }
  return tabulate(dtype, shape,
                  [&](const Shape& index) { return results[position(shape, index)]; });
}

}  // namespace gpud::reference
