// Tensors, their views, and moving their elements to and from the host.
#pragma once

#include <gpud/dtype.hpp>

#include <memory>
#include <utility>
#include <vector>

namespace gpud {

using Shape = std::vector<int64_t>;

/// A read in flight. Destroying it abandons the read.
class Ticket {
 public:
  explicit Ticket(std::shared_ptr<gpud_ticket> handle) : handle_(std::move(handle)) {}

  bool poll() const {
    int done = 0;
    detail::check(gpud_ticket_poll(handle_.get(), &done));
    return done != 0;
  }

  void wait() const { detail::check(gpud_ticket_wait(handle_.get())); }

 private:
  std::shared_ptr<gpud_ticket> handle_;
};

class Tensor {
 public:
  explicit Tensor(std::shared_ptr<gpud_tensor> handle) : handle_(std::move(handle)) {}

  gpud_tensor* get() const { return handle_.get(); }

  DType dtype() const { return DType{gpud_tensor_dtype(get())}; }
  size_t rank() const { return gpud_tensor_rank(get()); }
  Shape shape() const { return per_axis(gpud_tensor_shape(get())); }
  int64_t extent(int64_t axis) const { return gpud_tensor_extent(get(), axis); }
  Shape strides() const { return per_axis(gpud_tensor_strides(get())); }
  uint64_t offset() const { return gpud_tensor_offset(get()); }
  uint64_t count() const { return gpud_tensor_count(get()); }

  Tensor reshape(const Shape& shape) const {
    return view(gpud_reshape, shape.data(), shape.size());
  }
  Tensor permute(const Shape& axes) const { return view(gpud_permute, axes.data(), axes.size()); }

  Tensor broadcast_to(const Shape& shape) const {
    return view(gpud_broadcast_to, shape.data(), shape.size());
  }

  Tensor expand_dims(int64_t axis) const { return view(gpud_expand_dims, axis); }
  Tensor squeeze(int64_t axis) const { return view(gpud_squeeze, axis); }

  Tensor slice(int64_t axis, int64_t start, int64_t stop, int64_t step = 1) const {
    return view(gpud_slice, axis, start, stop, step);
  }

  /// Swaps the last two axes.
  Tensor matrix_transpose() const {
    Shape axes;
    for (size_t axis = 2; axis < rank(); ++axis) axes.push_back(static_cast<int64_t>(axes.size()));
    axes.insert(axes.end(), {-1, -2});
    return permute(axes);
  }

  Tensor as_strided(DType dtype, uint64_t offset, const Shape& shape, const Shape& strides) const {
    if (shape.size() != strides.size()) {
      throw Error(GPUD_ERROR_INVALID, "the shape and the strides differ in length");
    }
    return view(gpud_as_strided, detail::number(dtype), offset, shape.data(), strides.data(),
                shape.size());
  }

  void write(const void* data, size_t size) const { detail::check(gpud_write(get(), data, size)); }
  void write(const void* data, size_t size, DType send_as) const {
    detail::check(gpud_write_as(get(), data, size, detail::number(send_as)));
  }
  void write_compressed(const void* data, size_t size) const {
    detail::check(gpud_write_compressed(get(), data, size));
  }
  void read(void* data, size_t size) const { detail::check(gpud_read(get(), data, size)); }

  Ticket read_begin(void* data, size_t size) const {
    return Ticket(detail::create(gpud_ticket_free, gpud_read_begin, get(), data, size));
  }

  /// The elements in row-major order, converted on the host if `T` is not their type.
  template <class T>
  std::vector<T> to_vector() const {
    if (count() > SIZE_MAX / sizeof(double)) {
      throw Error(GPUD_ERROR_OUT_OF_MEMORY, "the tensor is too large for this host");
    }
    std::vector<T> values(static_cast<size_t>(count()));
    const DType wanted = detail::dtype_of(values.data());
    if (wanted == dtype()) {
      read(values.data(), values.size() * sizeof(T));
    } else {
      std::vector<char> stored(values.size() * size_of(dtype()));
      read(stored.data(), stored.size());
      convert(dtype(), stored.data(), wanted, values.data(), values.size());
    }
    return values;
  }

 private:
  Shape per_axis(const int64_t* values) const { return {values, values + rank()}; }

  template <class Function, class... Arguments>
  Tensor view(Function function, Arguments... arguments) const {
    return Tensor(detail::create(gpud_tensor_free, function, get(), arguments...));
  }

  std::shared_ptr<gpud_tensor> handle_;
};

struct CachedWrite {
  Tensor tensor;
  const void* data;
  size_t size;
};

/// Gives the number that the daemon had.
inline size_t write_cached(const std::vector<CachedWrite>& writes) {
  std::vector<gpud_cached_write> list;
  list.reserve(writes.size());
  for (const CachedWrite& one : writes) list.push_back({one.tensor.get(), one.data, one.size});
  size_t found = 0;
  detail::check(gpud_write_cached(list.data(), list.size(), &found));
  return found;
}

namespace detail {

inline std::vector<const gpud_tensor*> handles_of(const std::vector<Tensor>& tensors) {
  std::vector<const gpud_tensor*> handles;
  handles.reserve(tensors.size());
  for (const Tensor& tensor : tensors) handles.push_back(tensor.get());
  return handles;
}

}  // namespace detail

}  // namespace gpud
