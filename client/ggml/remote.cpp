#include "remote.hpp"

#include <algorithm>
#include <cstdio>

#include "nodes.hpp"

namespace gpud::ggml {
namespace {

/// Asking the cache for less would cost about as much as sending it.
constexpr size_t least_cached_size = 512;

constexpr size_t most_mirrored_size = 2 << 20;

void fill_with_nan(void* data, size_t size) {
  std::memset(data, 0xff, size);
}

bool ends_session(gpud_status status) {
  return status == GPUD_ERROR_STATE_LOST || status == GPUD_ERROR_TIMEOUT ||
         status == GPUD_ERROR_PROTOCOL || status == GPUD_ERROR_DENIED;
}

}  // namespace

Remote::Remote(const Server& server, const std::string& device)
    : session_(server.connect(device)),
      server_(Server::of(session_)),
      device_(session_.device()),
      description_(device_.name + ", " + device_.id + " at " + server_.address()),
      stand_in_(session_.zeros(DType::u8, {256})),
      programs_(session_) {}

template <class Action>
bool Remote::attempt(const Action& action) {
  const std::lock_guard lock(mutex_);
  if (is_lost_) return false;
  try {
    action();
    return true;
  } catch (const std::exception& exception) {
    const auto* error = dynamic_cast<const Error*>(&exception);
    const gpud_status status = error ? error->status() : GPUD_ERROR_INTERNAL;
    is_lost_ = ends_session(status);
    failure_ = status == GPUD_ERROR_OUT_OF_MEMORY ? GGML_STATUS_ALLOC_FAILED : GGML_STATUS_FAILED;
    // Not through ggml's log, which programs silence.
    std::fprintf(stderr, "gpud: %s: %s\n", device_.id.c_str(), exception.what());
    return false;
  }
}

uint64_t Remote::free_memory() const {
  try {
    for (const DeviceUsage& usage : server_.list_usage().devices) {
      if (usage.id == device_.id) return usage.memory - std::min(usage.memory_in_use, usage.memory);
    }
  } catch (const Error& error) {
    std::fprintf(stderr, "gpud: %s\n", error.what());
  }
  return 0;
}

bool Remote::supports(const ggml_tensor* node) {
  try {
    Script script;
    Tensors tensors(script, nullptr, {});
    translate_node(tensors, node);
    const auto is_computed = [&](const Place& place) { return device_.supports(place.dtype); };
    if (!std::all_of(script.places.begin(), script.places.end(), is_computed)) return false;
    if (device_.withdrawn_count == 0) return true;
    const std::lock_guard lock(mutex_);
    script.rehearse(session_, stand_in_);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

bool Remote::attach(ggml_backend_buffer_t buffer) {
  const std::lock_guard lock(mutex_);
  attempt([&] { wait_for_work(); });
  const ggml_status earlier = failure_;
  const bool has_room = attempt([&] {
    const Tensor memory =
        session_.zeros(DType::u8, {static_cast<int64_t>(ggml_backend_buffer_get_size(buffer))});
    session_.sync();
    buffers_.emplace(buffer, memory);
  });
  failure_ = earlier;
  return has_room;
}

void Remote::detach(ggml_backend_buffer_t buffer) {
  const std::lock_guard lock(mutex_);
  const auto found = buffers_.find(buffer);
  if (found == buffers_.end()) return;
  attempt([&] { begin_writing(); });
  last_graph_.forget();
  programs_.forget(&found->second);
  in_use_.erase(&found->second);
  buffers_.erase(found);
  attempt([&] { session_.flush(); });
}

void Remote::clear(ggml_backend_buffer_t buffer, uint8_t value) {
  attempt([&] {
    fill_bytes(buffers_.at(buffer), value);
    in_use_.insert(&buffers_.at(buffer));  // a KV cache starts so, and weights do not
  });
}

void Remote::fill(const ggml_tensor* tensor, uint8_t value, size_t offset, size_t size) {
  attempt([&] { fill_bytes(bytes_of(tensor, offset, size), value); });
}

void Remote::set(const ggml_tensor* tensor, const void* data, size_t offset, size_t size) {
  attempt([&] {
    const Tensor bytes = bytes_of(tensor, offset, size);
    if (is_weight(tensor, size)) {
      mirror_.buffer = nullptr;
      weights_.write(buffers_.at(buffer_of(tensor)), bytes, data);
    } else {
      begin_writing();
      bytes.write(data, size);
    }
  });
}

// whisper.cpp reads its beams' logits a row at a time, from the first.
void Remote::get(const ggml_tensor* tensor, void* data, size_t offset, size_t size) {
  const bool was_read = attempt([&] {
    weights_.flush();
    ggml_backend_buffer_t buffer = buffer_of(tensor);
    const uint64_t first = offset_of(tensor) + offset;
    const auto is_mirrored = [&] {
      return mirror_.buffer == buffer && first >= mirror_.offset &&
             first + size <= mirror_.offset + mirror_.bytes.size();
    };
    const size_t whole = ggml_nbytes(tensor);
    if (!is_mirrored() && offset == 0 && size < whole && whole <= most_mirrored_size &&
        ggml_backend_buffer_get_usage(buffer) == GGML_BACKEND_BUFFER_USAGE_COMPUTE) {
      mirror_ = {nullptr, first, std::vector<char>(whole)};
      bytes_of(tensor, 0, whole).read(mirror_.bytes.data(), whole);
      mirror_.buffer = buffer;
    }
    if (is_mirrored()) {
      std::memcpy(data, &mirror_.bytes[static_cast<size_t>(first - mirror_.offset)], size);
    } else {
      bytes_of(tensor, offset, size).read(data, size);
    }
    is_computing_ = false;  // the device runs work in order
  });
  if (!was_read) fill_with_nan(data, size);
}

void Remote::get_later(ggml_backend_t backend, const ggml_tensor* tensor, void* data, size_t offset,
                       size_t size) {
  const std::lock_guard lock(mutex_);
  attempt([&] { weights_.flush(); });
  Read& read = reads_[backend].emplace_back(Read{data, std::vector<char>(size), std::nullopt});
  attempt([&] {
    read.ticket = bytes_of(tensor, offset, size).read_begin(read.bytes.data(), size);
    covering_reader_ = backend;
  });
}

void Remote::forget_reads(ggml_backend_t backend) {
  const std::lock_guard lock(mutex_);
  reads_.erase(backend);
}

bool Remote::copy(const ggml_tensor* from, const ggml_tensor* to) {
  const std::lock_guard lock(mutex_);
  if (buffers_.count(buffer_of(from)) == 0 || buffers_.count(buffer_of(to)) == 0) return false;
  attempt([&] {
    begin_writing();
    const size_t size = ggml_nbytes(from);
    apply_into(bytes_of(to, 0, size), "copy", {bytes_of(from, 0, size)});
  });
  return true;
}

ggml_status Remote::compute(const std::vector<GraphNode>& nodes) {
  const std::lock_guard lock(mutex_);
  if (failure_ == GGML_STATUS_SUCCESS) {
    attempt([&] {
      const Script& script = last_graph_.script_for(nodes, buffers_);
      if (script.instructions.empty()) return;
      for (const Place& place : script.places) in_use_.insert(place.memory);
      begin_writing();
      is_computing_ = true;
      covering_reader_ = std::nullopt;
      programs_.run(script);
      session_.flush();
    });
  }
  return is_lost_ ? GGML_STATUS_FAILED : std::exchange(failure_, GGML_STATUS_SUCCESS);
}

void Remote::synchronize(ggml_backend_t backend) {
  const std::lock_guard lock(mutex_);
  const std::list<Read> reads = std::exchange(reads_[backend], {});
  if (!reads.empty() && covering_reader_ == backend) is_computing_ = false;
  attempt([&] { wait_for_work(); });
  for (const Read& read : reads) {
    if (read.ticket && attempt([&] { read.ticket.value().wait(); })) {
      std::memcpy(read.data, read.bytes.data(), read.bytes.size());
    } else {
      fill_with_nan(read.data, read.bytes.size());
    }
  }
}

void Remote::close() {
  attempt([&] {
    is_lost_ = true;
    session_.close();
  });
}

Tensor Remote::bytes_of(const ggml_tensor* tensor, size_t offset, size_t size) const {
  return buffers_.at(buffer_of(tensor))
      .as_strided(DType::u8, offset_of(tensor) + offset, {static_cast<int64_t>(size)}, {1});
}

// whisper.cpp marks its weights only after loading them. So whatever is set whole before its buffer
// has been used counts too, unless it is marked as an input.
bool Remote::is_weight(const ggml_tensor* tensor, size_t size) const {
  ggml_backend_buffer_t buffer = buffer_of(tensor);
  const ggml_backend_buffer_usage usage = ggml_backend_buffer_get_usage(buffer);
  if (size < least_cached_size || usage == GGML_BACKEND_BUFFER_USAGE_COMPUTE) return false;
  return usage == GGML_BACKEND_BUFFER_USAGE_WEIGHTS ||
         (size == ggml_nbytes(tensor) && (tensor->flags & GGML_TENSOR_FLAG_INPUT) == 0 &&
          in_use_.count(&buffers_.at(buffer)) == 0);
}

void Remote::begin_writing() {
  mirror_.buffer = nullptr;
  weights_.flush();
}

void Remote::fill_bytes(const Tensor& bytes, uint8_t value) {
  begin_writing();
  apply_into(bytes, "astype", {session_.scalar(value)}, {{"dtype", DType::u8}});
}

void Remote::wait_for_work() {
  if (std::exchange(is_computing_, false)) session_.sync();
}

}  // namespace gpud::ggml
