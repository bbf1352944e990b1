// Tensors, their transfers and their views.

#include "client/library/api/boundary.hpp"
#include "client/library/session/weights.hpp"

using namespace gpud::core;
using namespace gpud::core::client;

namespace {

ConstBytes source(const void* data, size_t size) {
  return {static_cast<const std::byte*>(required(data, size, "data")), size};
}

MutableBytes destination(void* data, size_t size) {
  return {static_cast<std::byte*>(required(data, size, "data")), size};
}

Ticket& ticket_of(gpud_ticket* handle) {
  required(handle, "ticket")->ticket.session().fork_guard().require_own();
  return handle->ticket;
}

gpud_status create_scalar(gpud_session* session, const Number& number, gpud_tensor** result) {
  return create(result, [&] { return scalar(unwrap(session), number); });
}

gpud_status create_view(const gpud_tensor* tensor, ViewChange::Kind kind, const int64_t* values,
                        size_t count, gpud_tensor** view) {
  const char* name = kind == ViewChange::Kind::permute ? "axes" : "shape";
  return create(view,
                [&] { return changed(unwrap(tensor), {kind, dims_of(values, count, name)}); });
}

}  // namespace

gpud_status gpud_zeros(gpud_session* session, gpud_dtype dtype, const int64_t* shape, size_t rank,
                       gpud_tensor** tensor) {
  return create(tensor, [&] {
    return zeros(unwrap(session), dtype_from_number(dtype), dims_of(shape, rank, "shape"));
  });
}

gpud_status gpud_upload(gpud_session* session, gpud_dtype dtype, const int64_t* shape, size_t rank,
                        const void* data, size_t size, gpud_tensor** tensor) {
  return gpud_upload_as(session, dtype, shape, rank, data, size, dtype, tensor);
}

gpud_status gpud_upload_as(gpud_session* session, gpud_dtype dtype, const int64_t* shape,
                           size_t rank, const void* data, size_t size, gpud_dtype send_as,
                           gpud_tensor** tensor) {
  return create(tensor, [&] {
    return upload(unwrap(session), dtype_from_number(dtype), dims_of(shape, rank, "shape"),
                  source(data, size), dtype_from_number(send_as));
  });
}

gpud_status gpud_write(gpud_tensor* tensor, const void* data, size_t size) {
  return guard([&] { write(unwrap(tensor), source(data, size), unwrap(tensor).view.dtype); });
}

gpud_status gpud_write_as(gpud_tensor* tensor, const void* data, size_t size, gpud_dtype send_as) {
  return guard([&] { write(unwrap(tensor), source(data, size), dtype_from_number(send_as)); });
}

gpud_status gpud_write_compressed(gpud_tensor* tensor, const void* data, size_t size) {
  return guard([&] { write_compressed(unwrap(tensor), source(data, size)); });
}

gpud_status gpud_write_cached(const gpud_cached_write* writes, size_t count, size_t* found) {
  return guard([&] {
    std::vector<CachedWrite> all;
    for (size_t i = 0; i < count; ++i) {
      const gpud_cached_write& one = required(writes, "writes")[i];
      all.push_back({unwrap(one.tensor), source(one.data, one.size)});
    }
    const size_t had = write_cached(all);
    if (found) *found = had;
  });
}

gpud_status gpud_read(const gpud_tensor* tensor, void* data, size_t size) {
  return guard([&] { begin_read(unwrap(tensor), destination(data, size)).wait(); });
}

gpud_status gpud_scalar_float(gpud_session* session, double value, gpud_tensor** scalar) {
  return create_scalar(session, value, scalar);
}

gpud_status gpud_scalar_int(gpud_session* session, int64_t value, gpud_tensor** scalar) {
  return create_scalar(session, value, scalar);
}

gpud_status gpud_scalar_bool(gpud_session* session, int value, gpud_tensor** scalar) {
  return create_scalar(session, value != 0, scalar);
}

void gpud_tensor_free(gpud_tensor* tensor) {
  if (tensor) destroy(tensor, *tensor->tensor.session);
}

gpud_dtype gpud_tensor_dtype(const gpud_tensor* tensor) {
  return static_cast<gpud_dtype>(tensor->tensor.reveal(Example::dtype).dtype);
}

size_t gpud_tensor_rank(const gpud_tensor* tensor) {
  return tensor->tensor.reveal(Example::rank).rank();
}

const int64_t* gpud_tensor_shape(const gpud_tensor* tensor) {
  return tensor->tensor.reveal(Example::shape).shape.begin();
}

int64_t gpud_tensor_extent(const gpud_tensor* tensor, int64_t axis) {
  const auto rank = static_cast<int64_t>(gpud_tensor_rank(tensor));
  if (axis < -rank || axis >= rank) return -1;
  const auto index = static_cast<size_t>(axis < 0 ? axis + rank : axis);
  return tensor->tensor.reveal(Example::extent(index)).shape[index];
}

const int64_t* gpud_tensor_strides(const gpud_tensor* tensor) {
  return tensor->tensor.reveal(Example::layout).strides.begin();
}

uint64_t gpud_tensor_offset(const gpud_tensor* tensor) {
  return tensor->tensor.reveal(Example::layout).offset;
}

uint64_t gpud_tensor_count(const gpud_tensor* tensor) {
  return element_count(tensor->tensor.reveal(Example::shape).shape);
}

gpud_status gpud_reshape(const gpud_tensor* tensor, const int64_t* shape, size_t rank,
                         gpud_tensor** view) {
  return create_view(tensor, ViewChange::Kind::reshape, shape, rank, view);
}

gpud_status gpud_permute(const gpud_tensor* tensor, const int64_t* axes, size_t rank,
                         gpud_tensor** view) {
  return create_view(tensor, ViewChange::Kind::permute, axes, rank, view);
}

gpud_status gpud_broadcast_to(const gpud_tensor* tensor, const int64_t* shape, size_t rank,
                              gpud_tensor** view) {
  return create_view(tensor, ViewChange::Kind::broadcast, shape, rank, view);
}

gpud_status gpud_expand_dims(const gpud_tensor* tensor, int64_t axis, gpud_tensor** view) {
  return create_view(tensor, ViewChange::Kind::expand_dims, &axis, 1, view);
}

gpud_status gpud_squeeze(const gpud_tensor* tensor, int64_t axis, gpud_tensor** view) {
  return create_view(tensor, ViewChange::Kind::squeeze, &axis, 1, view);
}

gpud_status gpud_slice(const gpud_tensor* tensor, int64_t axis, int64_t start, int64_t stop,
                       int64_t step, gpud_tensor** view) {
  const std::array<int64_t, 4> values{axis, start, stop, step};
  return create_view(tensor, ViewChange::Kind::slice, values.data(), values.size(), view);
}

gpud_status gpud_as_strided(const gpud_tensor* tensor, gpud_dtype dtype, uint64_t offset,
                            const int64_t* shape, const int64_t* strides, size_t rank,
                            gpud_tensor** view) {
  return create(view, [&] {
    return as_strided(unwrap(tensor),
                      {dtype_from_number(dtype), offset, dims_of(shape, rank, "shape"),
                       dims_of(strides, rank, "strides")});
  });
}

gpud_status gpud_read_begin(const gpud_tensor* tensor, void* data, size_t size,
                            gpud_ticket** ticket) {
  return create(ticket, [&] { return begin_read(unwrap(tensor), destination(data, size)); });
}

gpud_status gpud_ticket_poll(gpud_ticket* ticket, int* done) {
  return guard([&] {
    *required(done, "done") = 1;  // stays so if the read has failed
    *done = ticket_of(ticket).poll() ? 1 : 0;
  });
}

gpud_status gpud_ticket_wait(gpud_ticket* ticket) {
  return guard([&] { ticket_of(ticket).wait(); });
}

void gpud_ticket_free(gpud_ticket* ticket) {
  if (ticket) destroy(ticket, ticket->ticket.session());
}
