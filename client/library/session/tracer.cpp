#include "client/library/session/tracer.hpp"

namespace gpud::core::client {
namespace {

using Lock = std::lock_guard<std::mutex>;

std::atomic<uint64_t> recordings_begun{0};

}  // namespace

void Recorded::require_no_written_upload_kept() const {
  constexpr long own_references = 2;  // in `uploads` and in `captured`
  for (const auto& entry : uploads) {
    const Tensor& upload = entry.second.tensor;
    if (!entry.second.is_written || upload.buffer.use_count() <= own_references) continue;
    fail(ErrorKind::invalid, "the recorded function uploads a tensor of ", upload.view.dtype,
         upload.view.shape,
         ", writes it and keeps it; make it before recording if it is to last between replays");
  }
}

Tracer::Tracer() : id_(++recordings_begun) {}

Tensor Tracer::placeholder(const Tensor& example) {
  const Lock lock(mutex_);
  require_not_traced(example);
  const size_t argument = recorded_.parameters.size();
  if (argument == max_program_arguments) {
    fail(ErrorKind::invalid, "a program takes at most ", max_program_arguments, " arguments");
  }
  Trace trace = add(ArgumentStatement{}, example.ref(), argument);
  recorded_.parameters.push_back({example.scalar.has_value(), false});
  return {example.session, example.view, nullptr, example.scalar, std::move(trace)};
}

Trace Tracer::apply(const Call& call, const View& result) {
  const Lock lock(mutex_);
  return add(statement_for(call, nullptr), {0, result, {}}, std::nullopt);
}

void Tracer::apply_into(const Call& call, const Tensor& output) {
  const Lock lock(mutex_);
  add(statement_for(call, &output));
  note_written(output);
}

void Tracer::run(const KernelCall& call) {
  const Lock lock(mutex_);
  add(RunKernelStatement{call.setup, statements_of(call.inputs, nullptr, Op::kernel)});
  recorded_.kernels.push_back(call.kernel);
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (call.kernel->defined.signature.writes_input(i)) note_written(call.inputs[i]);
  }
}

void Tracer::note_written(const Tensor& output) {
  if (!output.trace) {
    const auto upload = recorded_.uploads.find(output.buffer->id);
    if (upload != recorded_.uploads.end()) upload->second.is_written = true;
  } else if (const std::optional<size_t> argument = output.trace->example->argument) {
    recorded_.parameters.at(*argument).is_written = true;
  }
}

Trace Tracer::view(const Tensor& source, const ViewChange& change, const View& result) {
  const Lock lock(mutex_);
  return add(ViewStatement{statement_of(source), change}, {0, result, {}},
             source.trace->example->argument);
}

void Tracer::note_upload(const Tensor& tensor) {
  const Lock lock(mutex_);
  recorded_.uploads.emplace(tensor.buffer->id, Recorded::Upload{tensor, false});
}

void Tracer::require_nothing_kept() {
  const Lock lock(mutex_);
  recorded_.require_no_written_upload_kept();
  for (const std::shared_ptr<Example>& example : recorded_.examples) {
    if (example.use_count() <= 1) continue;
    const View& view = example->tensor.view;
    fail(ErrorKind::invalid, "the recorded function keeps ",
         example->tensor.scalar ? "a number" : text("a tensor of ", view.dtype, view.shape),
         " after it returns, which no replay would do; write the value into an argument, or into a "
         "tensor that was made before recording");
  }
}

Recorded Tracer::finish() {
  const Lock lock(mutex_);
  captures_.clear();
  return std::exchange(recorded_, {});
}

StatementId Tracer::add(Statement statement) {
  require_room_for_statements(recorded_.statements.size() + 1);
  recorded_.examples.resize(recorded_.statements.size() + 1);
  recorded_.statements.push_back(std::move(statement));
  return static_cast<StatementId>(recorded_.statements.size() - 1);
}

Trace Tracer::add(Statement statement, const TensorRef& example, std::optional<size_t> argument) {
  auto made = std::make_shared<Example>(example, argument);
  const StatementId id = add(std::move(statement));
  recorded_.examples[id] = made;
  return {id_, id, std::move(made)};
}

ApplyStatement Tracer::statement_for(const Call& call, const Tensor* output) {
  ApplyStatement statement{
      call.op, statements_of(call.inputs, output, call.op), {}, call.attributes};
  if (output) statement.output = statement_of(*output);
  return statement;
}

std::vector<StatementId> Tracer::statements_of(const std::vector<Tensor>& inputs,
                                               const Tensor* output, Op op) {
  // Another thread's op may be part of the function or not, and only a placeholder tells which.
  const bool is_traced = (output && output->trace) ||
                         std::any_of(inputs.begin(), inputs.end(),
                                     [](const Tensor& input) { return input.trace.has_value(); });
  if (!is_traced && std::this_thread::get_id() != thread_) {
    fail(ErrorKind::invalid, info(op).name,
         ": another thread is recording a program on this session; wait for it, or give each "
         "thread a session");
  }
  std::vector<StatementId> statements;
  statements.reserve(inputs.size());
  for (const Tensor& input : inputs) statements.push_back(statement_of(input));
  return statements;
}

StatementId Tracer::statement_of(const Tensor& tensor) {
  if (tensor.trace && tensor.trace->recording == id_) return tensor.trace->statement;
  require_not_traced(tensor);
  if (!tensor.buffer) return add(tensor.ref());
  const uint64_t hash = tensor.view.offset + (tensor.buffer->id << 40);
  for (auto [known, end] = captures_.equal_range(hash); known != end; ++known) {
    const auto& capture = std::get<TensorRef>(recorded_.statements[known->second]);
    if (capture.buffer == tensor.buffer->id && capture.view == tensor.view) return known->second;
  }
  recorded_.captured.insert(tensor.buffer);
  return captures_.emplace(hash, add(tensor.ref()))->second;
}

}  // namespace gpud::core::client
