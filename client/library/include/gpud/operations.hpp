// Applying ops to tensors.
#pragma once

#include <gpud/session.hpp>

#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace gpud {

struct Attribute {
  Attribute(std::string key, Shape list) : name(std::move(key)), values(std::move(list)) {}
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Attribute(std::string key, Number value) : name(std::move(key)) {
    if constexpr (std::is_integral_v<Number>) {
      values = {static_cast<int64_t>(value)};
    } else {
      real = static_cast<double>(value);
    }
  }
  Attribute(std::string key, DType dtype) : Attribute(std::move(key), detail::number(dtype)) {}

  std::string name;
  Shape values;
  double real = 0;
};

struct TensorType {
  DType dtype;
  Shape shape;
};

namespace detail {

template <class Use>
auto with_call(const std::string& op, const std::vector<Tensor>& inputs,
               const std::vector<Attribute>& attributes, const Use& use) {
  const std::vector<const gpud_tensor*> handles = handles_of(inputs);
  std::vector<gpud_attribute> list;
  list.reserve(attributes.size());
  for (const Attribute& attribute : attributes) {
    list.push_back(
        {attribute.name.c_str(), attribute.values.data(), attribute.values.size(), attribute.real});
  }
  const gpud_call call{op.c_str(), handles.data(), handles.size(), list.data(), list.size()};
  return use(&call);
}

}  // namespace detail

/// Any op by name. Call it qualified, as gpud::apply, or std::apply may be found too.
inline Tensor apply(const std::string& op, const std::vector<Tensor>& inputs,
                    const std::vector<Attribute>& attributes = {}) {
  return detail::with_call(op, inputs, attributes, [](const gpud_call* call) {
    return Tensor(detail::create(gpud_tensor_free, gpud_apply, call));
  });
}

inline void apply_into(const Tensor& output, const std::string& op,
                       const std::vector<Tensor>& inputs,
                       const std::vector<Attribute>& attributes = {}) {
  detail::with_call(op, inputs, attributes, [&](const gpud_call* call) {
    detail::check(gpud_apply_into(call, output.get()));
  });
}

inline gpud_input_role input_role(const std::string& op, size_t input) {
  gpud_input_role role = GPUD_INPUT_VALUE;
  detail::check(gpud_op_input_role(op.c_str(), input, &role));
  return role;
}

inline TensorType infer(const std::string& op, const std::vector<Tensor>& inputs,
                        const std::vector<Attribute>& attributes = {}) {
  return detail::with_call(op, inputs, attributes, [](const gpud_call* call) {
    gpud_dtype dtype = 0;
    Shape shape(GPUD_MAX_RANK);
    size_t rank = 0;
    detail::check(gpud_infer(call, &dtype, shape.data(), &rank));
    shape.resize(rank);
    return TensorType{DType{dtype}, shape};
  });
}

using Measurement = gpud_measurement;

inline Measurement measure(const std::string& op, const std::vector<Tensor>& inputs,
                           const std::vector<Attribute>& attributes = {}, double seconds = 0.2,
                           bool with_transfers = true) {
  return detail::with_call(op, inputs, attributes, [&](const gpud_call* call) {
    return *detail::create(gpud_measurement_free, gpud_measure, call, seconds,
                           with_transfers ? 1 : 0);
  });
}

/// With transfers, in which the last `weights` inputs stay on the device.
inline Measurement measure_with_weights(const std::string& op, const std::vector<Tensor>& inputs,
                                        size_t weights,
                                        const std::vector<Attribute>& attributes = {},
                                        double seconds = 0.2) {
  return detail::with_call(op, inputs, attributes, [&](const gpud_call* call) {
    return *detail::create(gpud_measurement_free, gpud_measure_with_weights, call, seconds,
                           weights);
  });
}

inline std::vector<Build> compile_call(const std::string& op, const std::vector<Tensor>& inputs,
                                       const std::vector<Attribute>& attributes = {}) {
  return detail::with_call(op, inputs, attributes, [](const gpud_call* call) {
    return detail::builds_in(detail::create(gpud_build_list_free, gpud_compile_call, call));
  });
}

inline Tensor matmul(const Tensor& a, const Tensor& b) {
  return gpud::apply("matmul", {a, b});
}

// Either side may be a number.
#define GPUD_OPERATOR(symbol, op)                                                       \
  inline Tensor operator symbol(const Tensor& a, const Tensor& b) {                     \
    return Tensor(detail::create(gpud_tensor_free, gpud_binary, op, a.get(), b.get())); \
  }                                                                                     \
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>                 \
  Tensor operator symbol(const Tensor& a, T b) {                                        \
    return a symbol Session::of(a).scalar(b);                                           \
  }                                                                                     \
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>                 \
  Tensor operator symbol(T a, const Tensor& b) {                                        \
    return Session::of(b).scalar(a) symbol b;                                           \
  }
GPUD_OPERATOR(+, "add")
GPUD_OPERATOR(-, "subtract")
GPUD_OPERATOR(*, "multiply")
GPUD_OPERATOR(/, "divide")
#undef GPUD_OPERATOR

inline Tensor operator-(const Tensor& x) {
  return gpud::apply("negative", {x});
}

inline Tensor astype(const Tensor& x, DType dtype) {
  return gpud::apply("astype", {x}, {{"dtype", dtype}});
}

inline Tensor sum(const Tensor& x) {
  return gpud::apply("sum", {x});
}

inline Tensor sum(const Tensor& x, const Shape& axes, bool keepdims = false) {
  return gpud::apply("sum", {x}, {{"axis", axes}, {"keepdims", keepdims}});
}

}  // namespace gpud
