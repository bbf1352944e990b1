// Ops that add each of their terms to some element of the result.

#include <algorithm>

#include "reference/images.hpp"

namespace gpud::reference {
namespace {

class Totals {
 public:
  Totals(DType dtype, const Shape& shape)
      : dtype_(dtype), shape_(shape), totals_(count_of(shape), Total(dtype)) {}

  /// A term that lands outside is dropped.
  void add(const Shape& index, Real a, Real b = 1) {
    const auto is_inside = [](int64_t place, int64_t length) {
      return place >= 0 && place < length;
    };
    if (std::ranges::equal(index, shape_, is_inside)) totals_[position(shape_, index)].add(a, b);
  }

  Expected result() const {
    return tabulate(dtype_, shape_, [&](const Shape& index) {
      return totals_[position(shape_, index)].stored_as(dtype_);
    });
  }

 private:
  DType dtype_;
  Shape shape_;
  std::vector<Total> totals_;
};

/// Of two inputs. Each string has a label for each axis, and a label has one extent.
Expected contracted(const Call& call, const std::string& first, const std::string& second,
                    const std::string& result) {
  const DType dtype = promoted(call.inputs);
  const Array a = converted(call.inputs[0], dtype);
  const Array b = converted(call.inputs[1], dtype);
  std::string labels;
  Shape extents;
  for (size_t axis = 0; const char label : first + second) {
    const int64_t extent = axis < first.size() ? a.shape[axis] : b.shape[axis - first.size()];
    ++axis;
    if (labels.find(label) != std::string::npos) continue;
    labels += label;
    extents.push_back(extent);
  }
  const auto picked = [&](const std::string& wanted, const Shape& by_label) {
    Shape values;
    for (const char label : wanted) values.push_back(by_label[labels.find(label)]);
    return values;
  };
  Totals totals(dtype, picked(result, extents));
  for_each_index(extents, [&](const Shape& index) {
    totals.add(picked(result, index), element(a, picked(first, index)),
               element(b, picked(second, index)));
  });
  return totals.result();
}

/// It takes two terms and the result's, with no ellipsis.
Expected einsum(const Call& call) {
  const auto between = [&](char from, char to) {
    const size_t start = call.op.find(from) + 1;
    return call.op.substr(start, call.op.find(to) - start);
  };
  return contracted(call, between(':', ','), between(',', '-'), between('>', '\0'));
}

std::string labels_from(char first, const Array& x) {
  std::string labels;
  while (labels.size() < x.shape.size()) labels += first++;
  return labels;
}

Expected vecdot(const Call& call) {
  const std::string labels = labels_from('a', call.inputs[0]);
  return contracted(call, labels, labels, std::string(labels).erase(call.axis(-1), 1));
}

Expected tensordot(const Call& call) {
  const std::string first = labels_from('a', call.inputs[0]);
  std::string second = labels_from('A', call.inputs[1]);
  for (size_t i = 0; const int64_t axis : call.list("axis")) {
    second[from_front(call.list("other_axis").at(i++), std::ssize(second))] =
        first[from_front(axis, std::ssize(first))];
  }
  std::string result = first + second;
  std::erase_if(result, [&](char label) { return std::ranges::count(first + second, label) > 1; });
  return contracted(call, first, second, result);
}

Expected scatter_add(const Call& call) {
  const Array& x = call.inputs[0];
  const size_t axis = call.axis(0);
  Totals totals(x.dtype, x.shape);
  for_each_index(x.shape, [&](const Shape& index) { totals.add(index, element(x, index)); });
  for_each_index(call.inputs[1].shape, [&](const Shape& index) {
    Shape target = index;
    target[axis] = from_front(element(call.inputs[1], index), x.shape[axis]);
    totals.add(target, element(call.inputs[2], index));
  });
  return totals.result();
}

Expected overlap_add(const Call& call) {
  const Array& x = call.inputs[0];
  const auto place_of = [&](Shape index) {
    const int64_t tap = index.back();
    index.pop_back();
    index.back() = index.back() * call.integer("stride", 1) + tap;
    return index;
  };
  Shape shape = x.shape;
  --shape[shape.size() - 2];
  Totals totals(as_float(x.dtype), place_of(shape));
  for_each_index(x.shape,
                 [&](const Shape& index) { totals.add(place_of(index), element(x, index)); });
  return totals.result();
}

/// x has a batch.
Expected transposed_convolution(const Call& call) {
  const Array& x = call.inputs[0];
  const Array& weight = call.inputs[1];
  const auto setting = [&](const char* name, int64_t fallback, size_t axis) {
    return per_side(call.list(name, {fallback}), x.shape.size() - 2)[axis - 2];
  };
  const auto place = [&](size_t axis, int64_t pixel, int64_t tap) {
    return pixel * setting("stride", 1, axis) + tap * setting("dilation", 1, axis) -
           setting("padding", 0, axis);
  };
  const int64_t groups = call.integer("groups", 1);
  Shape shape{x.shape[0], weight.shape[1] * groups};
  for (size_t axis = 2; axis < x.shape.size(); ++axis) {
    shape.push_back(place(axis, x.shape[axis] - 1, weight.shape[axis] - 1) + 1 -
                    setting("padding", 0, axis) + setting("output_padding", 0, axis));
  }
  Totals totals(as_float(promoted(call.inputs)), shape);
  for_each_index(shape, [&](const Shape& index) {
    if (call.inputs.size() > 2) totals.add(index, call.inputs[2].values[index[1]]);
  });
  for_each_index(x.shape, [&](const Shape& pixel) {
    for_each_index(weight.shape, [&](const Shape& tap) {
      if (tap[0] != pixel[1]) return;
      Shape target{pixel[0], pixel[1] / (x.shape[1] / groups) * weight.shape[1] + tap[1]};
      for (size_t axis = 2; axis < pixel.size(); ++axis)
        target.push_back(place(axis, pixel[axis], tap[axis]));
      totals.add(target, element(x, pixel), element(weight, tap));
    });
  });
  return totals.result();
}

}  // namespace

References contraction_references() {
  return {{"einsum", einsum},
          {"vecdot", vecdot},
          {"tensordot", tensordot},
          {"scatter_add", scatter_add},
          {"overlap_add", overlap_add},
          {"conv_transpose1d", transposed_convolution},
          {"conv_transpose2d", transposed_convolution},
          {"conv_transpose3d", transposed_convolution}};
}

}  // namespace gpud::reference
