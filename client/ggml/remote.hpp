#pragma once

#include <mutex>

#include "last_graph.hpp"
#include "programs.hpp"
#include "weights.hpp"

namespace gpud::ggml {

/// A daemon's device, with the calls of a ggml backend. Any thread may make them, and only the
/// constructor throws. Most of them cannot return an error to ggml, so a failure is printed, what
/// was to be read is filled with NaN, and the next compute() fails.
class Remote {
 public:
  explicit Remote(const Server& server, const std::string& device);

  const DeviceInfo& device() const { return device_; }
  const std::string& description() const { return description_; }
  uint64_t free_memory() const;

  /// Sends nothing.
  bool supports(const ggml_tensor* node);

  /// Gives the buffer device memory of its size, if there is room.
  bool attach(ggml_backend_buffer_t buffer);
  void detach(ggml_backend_buffer_t buffer);

  void clear(ggml_backend_buffer_t buffer, uint8_t value);
  void fill(const ggml_tensor* tensor, uint8_t value, size_t offset, size_t size);
  void set(const ggml_tensor* tensor, const void* data, size_t offset, size_t size);
  void get(const ggml_tensor* tensor, void* data, size_t offset, size_t size);

  /// `data` is touched only by that backend's next synchronize(). A program may free it without
  /// one.
  void get_later(ggml_backend_t backend, const ggml_tensor* tensor, void* data, size_t offset,
                 size_t size);
  void forget_reads(ggml_backend_t backend);

  /// False if either is another backend's.
  bool copy(const ggml_tensor* from, const ggml_tensor* to);

  /// Sends the work, and does not wait for it.
  ggml_status compute(const std::vector<GraphNode>& nodes);

  /// Waits for computation and reads. Uploads need no waiting for.
  void synchronize(ggml_backend_t backend);

  /// Gives the daemon its memory back. Later calls fail, and print nothing.
  void close();

 private:
  struct Read {
    void* data;
    std::vector<char> bytes;
    std::optional<Ticket> ticket;  // absent if it could not be sent
  };

  /// A tensor that was read whole, until anything is written.
  struct Mirror {
    ggml_backend_buffer_t buffer = nullptr;
    uint64_t offset = 0;
    std::vector<char> bytes;
  };

  template <class Action>
  bool attempt(const Action& action);

  Tensor bytes_of(const ggml_tensor* tensor, size_t offset, size_t size) const;
  bool is_weight(const ggml_tensor* tensor, size_t size) const;
  void begin_writing();
  void fill_bytes(const Tensor& bytes, uint8_t value);
  void wait_for_work();

  Session session_;
  Server server_;
  DeviceInfo device_;
  std::string description_;
  Tensor stand_in_;

  std::recursive_mutex mutex_;
  Buffers buffers_;
  std::unordered_set<const Tensor*>
      in_use_;  // the memory that has been cleared, or used by a graph
  LastGraph last_graph_;
  Programs programs_;
  WeightQueue weights_;
  std::unordered_map<ggml_backend_t, std::list<Read>> reads_;
  Mirror mirror_;
  bool is_computing_ = false;
  std::optional<ggml_backend_t> covering_reader_;  // whose read came after the last computation
  bool is_lost_ = false;
  ggml_status failure_ = GGML_STATUS_SUCCESS;  // that compute() has yet to report
};

}  // namespace gpud::ggml
