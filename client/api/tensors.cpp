// Tensors, their transfers and their views.

#include "client/api/boundary.hpp"
#include "protocol/view_transforms.hpp"

using namespace gpud::core;
using namespace gpud::core::client;

struct gpud_ticket {
  Ticket ticket;
};

namespace {

Tensor new_tensor(gpud_session* session, gpud_dtype dtype, const int64_t* shape, size_t rank) {
  return zeros(required(session, "session")->session, dtype_from_number(dtype),
               dims_of(shape, rank, "shape"));
}

ConstBytes source(const void* data, size_t size) {
  return {static_cast<const std::byte*>(required(data, size, "data")), size};
}

MutableBytes destination(void* data, size_t size) {
  return {static_cast<std::byte*>(required(data, size, "data")), size};
}

/// `transform` turns the tensor's view into the new one.
template <class Transform>
gpud_status create_view(const gpud_tensor* tensor, gpud_tensor** view, const Transform& transform) {
  return create(view, [&] {
    const Tensor& base = unwrap(tensor);
    Tensor result{base.buffer, transform(base.view)};
    check_view(result.view, base.buffer->size);
    return result;
  });
}

}  // namespace

gpud_status gpud_zeros(gpud_session* session, gpud_dtype dtype, const int64_t* shape, size_t rank,
                       gpud_tensor** tensor) {
  return create(tensor, [&] { return new_tensor(session, dtype, shape, rank); });
}

gpud_status gpud_upload(gpud_session* session, gpud_dtype dtype, const int64_t* shape, size_t rank,
                        const void* data, size_t size, gpud_tensor** tensor) {
  return create(tensor, [&] {
    Tensor result = new_tensor(session, dtype, shape, rank);
    write(result, source(data, size));
    return result;
  });
}

gpud_status gpud_write(gpud_tensor* tensor, const void* data, size_t size) {
  return guard([&] { write(unwrap(tensor), source(data, size)); });
}

gpud_status gpud_read(const gpud_tensor* tensor, void* data, size_t size) {
  return guard([&] { begin_read(unwrap(tensor), destination(data, size)).wait(); });
}

void gpud_tensor_free(gpud_tensor* tensor) {
  delete tensor;
}

gpud_dtype gpud_tensor_dtype(const gpud_tensor* tensor) {
  return static_cast<gpud_dtype>(tensor->tensor.view.dtype);
}

size_t gpud_tensor_rank(const gpud_tensor* tensor) {
  return tensor->tensor.view.rank();
}

const int64_t* gpud_tensor_shape(const gpud_tensor* tensor) {
  return tensor->tensor.view.shape.begin();
}

const int64_t* gpud_tensor_strides(const gpud_tensor* tensor) {
  return tensor->tensor.view.strides.begin();
}

uint64_t gpud_tensor_offset(const gpud_tensor* tensor) {
  return tensor->tensor.view.offset;
}

uint64_t gpud_tensor_count(const gpud_tensor* tensor) {
  return element_count(tensor->tensor.view.shape);
}

gpud_status gpud_reshape(const gpud_tensor* tensor, const int64_t* shape, size_t rank,
                         gpud_tensor** view) {
  return create(view, [&] { return reshaped(unwrap(tensor), dims_of(shape, rank, "shape")); });
}

gpud_status gpud_permute(const gpud_tensor* tensor, const int64_t* axes, size_t rank,
                         gpud_tensor** view) {
  return create_view(tensor, view,
                     [&](const View& base) { return permute(base, dims_of(axes, rank, "axes")); });
}

gpud_status gpud_broadcast_to(const gpud_tensor* tensor, const int64_t* shape, size_t rank,
                              gpud_tensor** view) {
  return create_view(tensor, view, [&](const View& base) {
    return broadcast_to(base, dims_of(shape, rank, "shape"));
  });
}

gpud_status gpud_slice(const gpud_tensor* tensor, int64_t axis, int64_t start, int64_t stop,
                       int64_t step, gpud_tensor** view) {
  return create_view(tensor, view,
                     [&](const View& base) { return slice(base, axis, start, stop, step); });
}

gpud_status gpud_as_strided(const gpud_tensor* tensor, gpud_dtype dtype, uint64_t offset,
                            const int64_t* shape, const int64_t* strides, size_t rank,
                            gpud_tensor** view) {
  return create_view(tensor, view, [&](const View& /*base*/) {
    return View{dtype_from_number(dtype), offset, dims_of(shape, rank, "shape"),
                dims_of(strides, rank, "strides")};
  });
}

gpud_status gpud_read_begin(const gpud_tensor* tensor, void* data, size_t size,
                            gpud_ticket** ticket) {
  return create(ticket, [&] { return begin_read(unwrap(tensor), destination(data, size)); });
}

gpud_status gpud_ticket_poll(gpud_ticket* ticket, int* done) {
  return guard([&] {
    *required(done, "done") = 1;  // stays so if the read has failed
    *done = required(ticket, "ticket")->ticket.poll() ? 1 : 0;
  });
}

gpud_status gpud_ticket_wait(gpud_ticket* ticket) {
  return guard([&] { required(ticket, "ticket")->ticket.wait(); });
}

void gpud_ticket_free(gpud_ticket* ticket) {
  delete ticket;
}
