#pragma once

// ONNX Runtime's C interface, which reaches the provider as a table of functions.

#include <gpud/tensor.hpp>
#include <onnxruntime_c_api.h>

#include <optional>

namespace gpud::onnx {

/// That of release 1.23. Later releases serve it too.
constexpr uint32_t api_version = 23;

/// Set when the library is loaded.
inline const OrtApi* ort = nullptr;

/// The 23 of 1.23.2, likewise.
inline int ort_release = 0;

void check(OrtStatus* status);

/// The value that a function gives through its last argument.
template <class Result, class Function, class... Arguments>
Result ask(Function function, Arguments... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

/// The list that one function counts and another fills in.
template <class Item, class Count, class Fill, class Owner>
std::vector<const Item*> list_of(Count count, Fill fill, const Owner* owner) {
  std::vector<const Item*> items(ask<size_t>(count, owner));
  if (!items.empty()) check(fill(owner, items.data(), items.size()));
  return items;
}

OrtStatus* status_for(const std::exception& exception) noexcept;

/// For the functions that ONNX Runtime calls.
template <class Action>
OrtStatus* guard(const Action& action) noexcept {
  try {
    action();
    return nullptr;
  } catch (const std::exception& exception) {
    return status_for(exception);
  }
}

/// Nothing for one that gpud lacks.
std::optional<DType> dtype_of(const OrtTensorTypeAndShapeInfo* type);
Shape shape_of(const OrtTensorTypeAndShapeInfo* type);

/// Row-major elements that ONNX Runtime owns.
struct HostTensor {
  DType dtype;
  Shape shape;
  const char* data;
  size_t size;
};

std::optional<HostTensor> host_tensor_of(const OrtValue* value);

}  // namespace gpud::onnx
