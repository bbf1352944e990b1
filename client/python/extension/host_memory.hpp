#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <vector>

namespace gpud::python {

namespace nb = nanobind;

/// Keeps the memory of a C-contiguous Python object in place. Made and destroyed under the GIL.
class HostBytes {
 public:
  enum Access { readable = PyBUF_SIMPLE, writable = PyBUF_WRITABLE };

  HostBytes(nb::handle object, Access access) {
    if (PyObject_GetBuffer(object.ptr(), &buffer_, access) != 0) throw nb::python_error();
  }
  HostBytes(const HostBytes&) = delete;
  HostBytes& operator=(const HostBytes&) = delete;
  ~HostBytes() { PyBuffer_Release(&buffer_); }

  void* data() const { return buffer_.buf; }
  size_t size() const { return static_cast<size_t>(buffer_.len); }

 private:
  Py_buffer buffer_{};
};

using ForeignArray = nb::ndarray<nb::ro, nb::device::cpu>;

/// A NumPy view of a DLPack capsule, and whether its elements are the bits of bf16. NumPy's own
/// importer refuses that type, and in older releases bool too.
inline nb::tuple view_dlpack(const ForeignArray& array) {
  nb::dlpack::dtype dtype = array.dtype();
  const bool is_bf16 = dtype.code == static_cast<uint8_t>(nb::dlpack::dtype_code::Bfloat);
  if (is_bf16) dtype.code = static_cast<uint8_t>(nb::dlpack::dtype_code::UInt);
  const std::vector<size_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  const nb::capsule owner(new ForeignArray(array),
                          [](void* held) noexcept { delete static_cast<ForeignArray*>(held); });
  const nb::ndarray<nb::numpy, nb::ro> view(array.data(), shape.size(), shape.data(), owner,
                                            array.stride_ptr(), dtype);
  return nb::make_tuple(view, is_bf16);
}

}  // namespace gpud::python
