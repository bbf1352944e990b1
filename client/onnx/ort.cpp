#include "ort.hpp"

#include <map>

namespace gpud::onnx {

void check(OrtStatus* status) {
  if (status == nullptr) return;
  const std::string message = ort->GetErrorMessage(status);
  ort->ReleaseStatus(status);
  throw Error(GPUD_ERROR_INTERNAL, "ONNX Runtime says: " + message);
}

// After ORT_EP_FAIL, Python's sessions would go on without the provider.
OrtStatus* status_for(const std::exception& exception) noexcept {
  const auto* ours = dynamic_cast<const Error*>(&exception);
  const bool is_invalid = ours != nullptr && ours->status() == GPUD_ERROR_INVALID;
  return ort->CreateStatus(is_invalid ? ORT_INVALID_ARGUMENT : ORT_FAIL,
                           (std::string("gpud: ") + exception.what()).c_str());
}

std::optional<DType> dtype_of(const OrtTensorTypeAndShapeInfo* type) {
  static const std::map<ONNXTensorElementDataType, DType> dtypes{
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, DType::f32},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, DType::f16},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, DType::bf16},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, DType::f64},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, DType::i8},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, DType::i16},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, DType::i32},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, DType::i64},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, DType::u8},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, DType::u16},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, DType::u32},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, DType::u64},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, DType::boolean}};
  const auto found = dtypes.find(ask<ONNXTensorElementDataType>(ort->GetTensorElementType, type));
  return found != dtypes.end() ? std::optional(found->second) : std::nullopt;
}

Shape shape_of(const OrtTensorTypeAndShapeInfo* type) {
  Shape shape(ask<size_t>(ort->GetDimensionsCount, type));
  check(ort->GetDimensions(type, shape.data(), shape.size()));
  return shape;
}

std::optional<HostTensor> host_tensor_of(const OrtValue* value) {
  const std::unique_ptr<OrtTensorTypeAndShapeInfo, void (*)(OrtTensorTypeAndShapeInfo*)> type(
      ask<OrtTensorTypeAndShapeInfo*>(ort->GetTensorTypeAndShape, value),
      ort->ReleaseTensorTypeAndShapeInfo);
  const std::optional<DType> dtype = dtype_of(type.get());
  if (!dtype) return std::nullopt;
  return HostTensor{*dtype, shape_of(type.get()),
                    static_cast<const char*>(ask<const void*>(ort->GetTensorData, value)),
                    ask<size_t>(ort->GetTensorSizeInBytes, value)};
}

}  // namespace gpud::onnx
