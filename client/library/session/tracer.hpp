#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "client/library/session/assumptions.hpp"
#include "client/library/session/kernel.hpp"
#include "client/library/session/operations.hpp"

namespace gpud::core::client {

using BufferSet = std::set<std::shared_ptr<const Buffer>>;

/// What a program consists of.
struct Recorded {
  struct Parameter {
    bool is_scalar;
    bool is_written;
  };

  /// A tensor that was uploaded during the recording.
  struct Upload {
    Tensor tensor;
    bool is_written;
  };

  /// Throws if a handle is left to an upload that the program writes. Without one it is a local
  /// variable, which each replay starts afresh. With one it may be meant as state.
  void require_no_written_upload_kept() const;

  std::vector<Statement> statements;
  Examples examples;
  std::vector<Parameter> parameters;
  BufferSet captured;
  std::map<BufferId, Upload> uploads;
  std::vector<std::shared_ptr<const Kernel>> kernels;
};

/// Collects the statements of a program. Any thread may call any method.
class Tracer {
 public:
  Tracer();

  /// The stand-in for the next argument.
  Tensor placeholder(const Tensor& example);

  /// These take what has been checked.
  Trace apply(const Call& call, const View& result);
  void apply_into(const Call& call, const Tensor& output);
  void run(const KernelCall& call);
  Trace view(const Tensor& source, const ViewChange& change, const View& result);

  void note_upload(const Tensor& tensor);

  /// Throws if a handle is left to anything whose value a replay would change behind it.
  void require_nothing_kept();

  Recorded finish();

 private:
  StatementId add(Statement statement);
  Trace add(Statement statement, const TensorRef& example, std::optional<size_t> argument);
  ApplyStatement statement_for(const Call& call, const Tensor* output);
  std::vector<StatementId> statements_of(const std::vector<Tensor>& inputs, const Tensor* output,
                                         Op op);
  void note_written(const Tensor& output);
  StatementId statement_of(const Tensor& tensor);

  uint64_t id_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::mutex mutex_;
  Recorded recorded_;

  /// By a hash of the buffer and the offset. A view is captured once, so that it is one argument if
  /// it moves.
  std::unordered_multimap<uint64_t, StatementId> captures_;
};

}  // namespace gpud::core::client
