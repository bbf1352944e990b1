// libgpud for C++17. gpud.h states each call's contract; here handles free themselves, copies of a
// handle share it, and failures throw gpud::Error.
#pragma once

#include <gpud/gpud.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace gpud {

class Error : public std::runtime_error {
 public:
  Error(gpud_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  gpud_status status() const { return status_; }

 private:
  gpud_status status_;
};

enum class DType : gpud_dtype {
  f32,
  f16,
  bf16,
  f64,
  i32,
  i64,
  i8,
  u8,
  boolean,
  q4_0,
  q5_0,
  q5_1,
  q8_0,
  q4_k,
  q5_k,
  q6_k
};

using Shape = std::vector<int64_t>;

namespace detail {

inline void check(gpud_status status) {
  if (status != GPUD_OK) throw Error(status, gpud_last_error());
}

inline gpud_dtype number(DType dtype) {
  return static_cast<gpud_dtype>(dtype);
}

/// Calls a function whose last argument receives a new handle.
template <class Handle, class Create, class... Arguments>
std::shared_ptr<Handle> create(void (*free)(Handle*), Create function, Arguments... arguments) {
  Handle* handle = nullptr;
  check(function(arguments..., &handle));
  return {handle, free};
}

constexpr DType dtype_of(const float* /*type*/) {
  return DType::f32;
}
constexpr DType dtype_of(const double* /*type*/) {
  return DType::f64;
}
constexpr DType dtype_of(const int32_t* /*type*/) {
  return DType::i32;
}
constexpr DType dtype_of(const int64_t* /*type*/) {
  return DType::i64;
}
constexpr DType dtype_of(const int8_t* /*type*/) {
  return DType::i8;
}
constexpr DType dtype_of(const uint8_t* /*type*/) {
  return DType::u8;
}

}  // namespace detail

inline const char* name_of(DType dtype) {
  return gpud_dtype_name(detail::number(dtype));
}

inline size_t size_of(DType dtype) {
  return gpud_dtype_size(detail::number(dtype));
}

inline std::vector<DType> all_dtypes() {
  std::vector<DType> dtypes;
  for (gpud_dtype number = 0; gpud_dtype_name(number); ++number) dtypes.push_back(DType{number});
  return dtypes;
}

inline size_t block_length_of(DType dtype) {
  return gpud_dtype_block_length(detail::number(dtype));
}

inline bool is_quantized(DType dtype) {
  return block_length_of(dtype) > 1;
}

/// Those that are not quantized.
inline std::vector<DType> plain_dtypes() {
  std::vector<DType> dtypes = all_dtypes();
  dtypes.erase(std::remove_if(dtypes.begin(), dtypes.end(), is_quantized), dtypes.end());
  return dtypes;
}

inline void convert(DType from_dtype, const void* from, DType to_dtype, void* to, size_t count) {
  detail::check(
      gpud_convert(detail::number(from_dtype), from, detail::number(to_dtype), to, count));
}

struct DeviceInfo {
  explicit DeviceInfo(const gpud_device_info& from)
      : id(from.id),
        name(from.name),
        vendor(from.vendor),
        driver(from.driver),
        kind(from.kind),
        state(from.state),
        reason(from.reason),
        kernels(from.kernels),
        note(from.note),
        memory(from.memory),
        max_allocation(from.max_allocation),
        dtypes(from.dtypes),
        is_tuning(from.is_tuning != 0),
        physical_id(from.physical_id),
        max_group_size(from.max_group_size),
        local_memory(from.local_memory),
        max_binding(from.max_binding),
        advertised(from.advertised),
        verified(from.verified),
        withdrawn_count(from.withdrawn_count) {}

  bool supports(DType dtype) const { return (dtypes >> detail::number(dtype) & 1U) != 0; }

  std::string id, name, vendor, driver, kind, state, reason, kernels, note;
  uint64_t memory, max_allocation, dtypes;
  bool is_tuning;
  std::string physical_id;
  uint64_t max_group_size, local_memory, max_binding, advertised, verified, withdrawn_count;
};

struct Unavailable {
  std::string backend, driver, reason;
};

struct Advice {
  std::string subject, cause, command;
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::vector<Unavailable> unavailable;
  std::vector<Advice> advice;
};

struct DeviceUsage {
  std::string id, state;
  uint64_t memory, memory_in_use;
  double load;
  uint64_t queued_ops, restarts, session_count, memory_free;
};

struct SessionUsage {
  std::string device;
  uint64_t number;
  std::string key, cipher, peer;
  bool is_connected;
  uint64_t memory, queued_ops;
  double seconds;
  std::string owner;
};

struct UsageList {
  std::vector<DeviceUsage> devices;
  std::vector<SessionUsage> sessions;
};

struct Build {
  bool succeeded;
  uint32_t registers;
  std::string source, log, format, code;
};

namespace detail {

inline std::vector<Build> builds_in(const std::shared_ptr<gpud_build_list>& list) {
  std::vector<Build> builds;
  while (const gpud_build* from = gpud_build_list_build(list.get(), builds.size())) {
    builds.push_back({from->succeeded != 0,
                      from->registers,
                      from->source,
                      from->log,
                      from->format,
                      {from->code, from->code_size}});
  }
  return builds;
}

}  // namespace detail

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

class Server {
 public:
  /// An empty address means $GPUD_SERVER, else 127.0.0.1:4783.
  explicit Server(const std::string& address = "")
      : handle_(detail::create(gpud_server_free, gpud_server_open,
                               address.empty() ? nullptr : address.c_str())) {}

  explicit Server(std::shared_ptr<gpud_server> handle) : handle_(std::move(handle)) {}

  static Server of(const Session& session) {
    return Server(detail::create(gpud_server_free, gpud_session_server, session.get()));
  }

  gpud_server* get() const { return handle_.get(); }
  std::string address() const { return gpud_server_address(get()); }

  void set_timeout(std::chrono::duration<uint32_t, std::milli> timeout) const {
    detail::check(gpud_server_set_timeout(get(), timeout.count()));
  }

  std::vector<Server> list_servers() const {
    const auto list = detail::create(gpud_server_list_free, gpud_list_servers, get());
    std::vector<Server> servers;
    while (gpud_server* one = gpud_server_list_server(list.get(), servers.size())) {
      servers.emplace_back(std::shared_ptr<gpud_server>(list, one));
    }
    return servers;
  }

  DeviceList list_devices() const {
    const auto handle = detail::create(gpud_device_list_free, gpud_list_devices, get());
    DeviceList list;
    while (const auto* device = gpud_device_list_device(handle.get(), list.devices.size())) {
      list.devices.emplace_back(*device);
    }
    while (const auto* entry =
               gpud_device_list_unavailable(handle.get(), list.unavailable.size())) {
      list.unavailable.push_back({entry->backend, entry->driver, entry->reason});
    }
    while (const auto* entry = gpud_device_list_advice(handle.get(), list.advice.size())) {
      list.advice.push_back({entry->subject, entry->cause, entry->command});
    }
    return list;
  }

  UsageList list_usage() const {
    const auto handle = detail::create(gpud_usage_list_free, gpud_list_usage, get());
    UsageList list;
    while (const auto* one = gpud_usage_list_device(handle.get(), list.devices.size())) {
      list.devices.push_back({one->id, one->state, one->memory, one->memory_in_use, one->load,
                              one->queued_ops, one->restarts, one->session_count,
                              one->memory_free});
    }
    while (const auto* one = gpud_usage_list_session(handle.get(), list.sessions.size())) {
      list.sessions.push_back({one->device, one->number, one->key, one->cipher, one->peer,
                               one->is_connected != 0, one->memory, one->queued_ops, one->seconds,
                               one->owner});
    }
    return list;
  }

  Build compile(const std::string& device, const std::string& file_name,
                const std::string& source) const {
    return detail::builds_in(detail::create(gpud_build_list_free, gpud_compile, get(),
                                            device.c_str(), file_name.c_str(), source.data(),
                                            source.size()))
        .at(0);
  }

  Session connect(const std::string& device = "auto") const {
    return Session(detail::create(gpud_session_free, gpud_session_open, get(), device.c_str()));
  }

 private:
  std::shared_ptr<gpud_server> handle_;
};

inline Session connect(const std::string& address = "", const std::string& device = "auto") {
  return Server(address).connect(device);
}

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

inline std::vector<const gpud_tensor*> handles_of(const std::vector<Tensor>& tensors) {
  std::vector<const gpud_tensor*> handles;
  handles.reserve(tensors.size());
  for (const Tensor& tensor : tensors) handles.push_back(tensor.get());
  return handles;
}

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
#define GPUD_OPERATOR(symbol, op)                                       \
  inline Tensor operator symbol(const Tensor& a, const Tensor& b) {     \
    return gpud::apply(op, {a, b});                                     \
  }                                                                     \
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>> \
  Tensor operator symbol(const Tensor& a, T b) {                        \
    return a symbol Session::of(a).scalar(b);                           \
  }                                                                     \
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>> \
  Tensor operator symbol(T a, const Tensor& b) {                        \
    return Session::of(b).scalar(a) symbol b;                           \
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

class Program {
 public:
  /// Records what `body(placeholders)` does, with one placeholder for each example.
  template <class Body>
  Program(const Session& session, const std::vector<Tensor>& examples, const Body& body) {
    std::vector<gpud_tensor*> handles(examples.size());
    detail::check(gpud_record_begin(session.get(), detail::handles_of(examples).data(),
                                    examples.size(), handles.data()));
    try {
      std::vector<Tensor> placeholders;
      placeholders.reserve(handles.size());
      for (gpud_tensor* handle : handles) {
        placeholders.emplace_back(std::shared_ptr<gpud_tensor>(handle, gpud_tensor_free));
      }
      body(std::as_const(placeholders));
      placeholders.clear();
      detail::check(gpud_record_check(session.get()));
    } catch (...) {
      gpud_record_end(session.get(), nullptr);
      throw;
    }
    handle_ = detail::create(gpud_program_free, gpud_record_end, session.get());
  }

  void replay(const std::vector<Tensor>& arguments) const {
    detail::check(
        gpud_replay(handle_.get(), detail::handles_of(arguments).data(), arguments.size()));
  }

 private:
  std::shared_ptr<gpud_program> handle_;
};

}  // namespace gpud
