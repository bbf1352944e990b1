#pragma once

#include <list>
#include <mutex>

#include "columns.hpp"
#include "dry_runs.hpp"
#include "input_casts.hpp"
#include "inputs.hpp"
#include "mirror.hpp"
#include "report.hpp"
#include "runner.hpp"
#include "weights.hpp"

namespace gpud::ggml {

/// A daemon's device, with the calls of a ggml backend. Any thread may make them.
///
/// Most of them have no way to tell ggml of a failure, and to go on would be to make up values. So
/// a failure there ends the program with a message, as does the loss of the session anywhere.
class Remote {
 public:
  /// `session` is one of `pool`, which has all of the plugin's.
  Remote(Session session, std::vector<Session> pool);

  const DeviceInfo& device() const { return device_; }
  const std::string& description() const { return description_; }

  /// What is left for buffers, once graphs have the room that they need beside them.
  uint64_t free_memory();

  /// Sends nothing.
  bool can_translate(const ggml_tensor* node);

  /// Gives the buffer device memory of its size, if there is room.
  bool attach(ggml_backend_buffer* buffer);
  void detach(ggml_backend_buffer* buffer);

  void clear(ggml_backend_buffer* buffer, uint8_t value);
  void fill(const ggml_tensor* tensor, uint8_t value, size_t offset, size_t size);
  void set(const ggml_tensor* tensor, const void* data, size_t offset, size_t size);
  void get(const ggml_tensor* tensor, void* data, size_t offset, size_t size);

  /// `data` is touched only by that backend's next synchronize(). A program may free it without
  /// one.
  void get_later(ggml_backend* backend, const ggml_tensor* tensor, void* data, size_t offset,
                 size_t size);
  void forget_reads(ggml_backend* backend);

  /// False if either is another backend's.
  bool copy(const ggml_tensor* from, const ggml_tensor* to);

  /// Sends the work. It waits only to know that new shapes have their memory, and for a result that
  /// the program is about to read. `graph` is null unless the nodes are all of its own. This and
  /// the next throw, so call them within status_of().
  void compute(const ggml_cgraph* graph, const std::vector<GraphNode>& nodes);

  /// Does nothing, and gives false, unless the last graph that was computed is just like this one.
  bool compute_if_unchanged(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes);

  /// For a call that ggml lets fail. What the action throws is printed.
  ggml_status status_of(const std::function<void()>& action) const;

  /// Waits for computation and reads. Uploads need no waiting for.
  void synchronize(ggml_backend* backend);

  /// Prints the report, and gives the daemon its memory back. Only detach() may follow.
  void close();

 private:
  struct Read {
    void* data;
    std::vector<char> bytes;
    Ticket ticket;
  };

  template <class Action>
  void do_or_exit(const Action& action);
  void complain(const std::exception& exception) const;
  [[noreturn]] void exit_for(const std::exception& exception) const;

  template <class Run>
  void compute_with(const std::vector<GraphNode>& nodes, const Run& run);

  bool is_weight(const ggml_tensor* tensor, size_t size);
  void forget_copies();
  void begin_writing();
  void fill_bytes(const Tensor& bytes, uint8_t value);
  void wait_for_work();

  Session session_;
  std::vector<Session> pool_;
  std::string label_;  // in messages
  DeviceInfo device_;
  std::string description_;
  Report report_;

  std::recursive_mutex mutex_;
  Buffers buffers_;
  DryRuns dry_runs_;
  Runner runner_;
  WeightQueue weights_;
  Inputs inputs_;
  std::unordered_map<ggml_backend*, std::list<Read>> reads_;
  InputCasts casts_;
  Mirror mirror_;
  Columns columns_;
  bool is_computing_ = false;
  std::optional<ggml_backend*> covering_reader_;  // whose read came after the last computation
};

}  // namespace gpud::ggml
