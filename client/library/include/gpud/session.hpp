// A connection to one device.
#pragma once

#include <gpud/reports.hpp>
#include <gpud/tensor.hpp>

#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace gpud {

class Kernel;

class Session {
 public:
  explicit Session(std::shared_ptr<gpud_session> handle) : handle_(std::move(handle)) {}

  static Session of(const Tensor& tensor) {
    return Session(detail::create(gpud_session_free, gpud_tensor_session, tensor.get()));
  }

  gpud_session* get() const { return handle_.get(); }
  DeviceInfo device() const { return DeviceInfo(*gpud_session_device(get())); }

  Tensor zeros(DType dtype, const Shape& shape) const {
    return Tensor(detail::create(gpud_tensor_free, gpud_zeros, get(), detail::number(dtype),
                                 shape.data(), shape.size()));
  }

  Tensor upload(DType dtype, const Shape& shape, const void* data, size_t size) const {
    return upload(dtype, shape, data, size, dtype);
  }

  Tensor upload(DType dtype, const Shape& shape, const void* data, size_t size,
                DType send_as) const {
    return Tensor(detail::create(gpud_tensor_free, gpud_upload_as, get(), detail::number(dtype),
                                 shape.data(), shape.size(), data, size, detail::number(send_as)));
  }

  Tensor upload(const Shape& shape, const std::vector<float>& values, DType send_as) const {
    return upload(DType::f32, shape, values.data(), values.size() * sizeof(float), send_as);
  }

  template <class T>
  Tensor upload(const Shape& shape, const std::vector<T>& values) const {
    return upload(detail::dtype_of(values.data()), shape, values.data(), values.size() * sizeof(T));
  }

  template <class Number>
  Tensor scalar(Number value) const {
    if constexpr (std::is_same_v<Number, bool>) {
      return Tensor(detail::create(gpud_tensor_free, gpud_scalar_bool, get(), value ? 1 : 0));
    } else if constexpr (std::is_integral_v<Number>) {
      return Tensor(
          detail::create(gpud_tensor_free, gpud_scalar_int, get(), static_cast<int64_t>(value)));
    } else {
      return Tensor(
          detail::create(gpud_tensor_free, gpud_scalar_float, get(), static_cast<double>(value)));
    }
  }

  /// In kernel.hpp.
  Kernel kernel(const std::string& source, const std::string& name = "",
                const std::string& file_name = "kernel") const;

  void set_fusion(bool enabled) const {
    detail::check(gpud_session_set_fusion(get(), enabled ? 1 : 0));
  }

  void set_timing(bool enabled) const {
    detail::check(gpud_session_set_timing(get(), enabled ? 1 : 0));
  }

  void verify(const std::string& op, DType dtype) const {
    detail::check(gpud_verify(get(), op.c_str(), detail::number(dtype)));
  }

  uint64_t counter(const std::string& name) const {
    uint64_t value = 0;
    detail::check(gpud_session_counter(get(), name.c_str(), &value));
    return value;
  }

  void flush() const { detail::check(gpud_flush(get())); }
  void sync() const { detail::check(gpud_sync(get())); }
  void cancel() const { detail::check(gpud_cancel(get())); }
  bool is_draining() const { return gpud_session_is_draining(get()) != 0; }
  void close() const { gpud_session_close(get()); }

 private:
  std::shared_ptr<gpud_session> handle_;
};

}  // namespace gpud
