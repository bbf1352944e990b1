#include "client/library/session/program.hpp"

namespace gpud::core::client {
namespace {

/// Makes the program begin by giving each upload that it writes its first values again.
void restore_uploads_first(Recorded& recorded) {
  std::vector<Statement> statements;
  for (const auto& entry : recorded.uploads) {
    if (!entry.second.is_written) continue;
    const Tensor& upload = entry.second.tensor;
    const Tensor original = compute({Op::copy, {upload}, {}});
    recorded.captured.insert(original.buffer);
    const auto first = static_cast<StatementId>(statements.size());
    statements.insert(statements.end(), {original.ref(), upload.ref(),
                                         ApplyStatement{Op::copy, {first}, first + 1, {}}});
  }
  prepend(recorded.statements, statements);
}

}  // namespace

Program::Program(std::shared_ptr<Session> session, Recorded recorded, ProgramCache* cache)
    : session_(std::move(session)), parameters_(recorded.parameters) {
  if (cache && &cache->session() != session_.get())
    fail(ErrorKind::invalid, "the cache belongs to another session");
  if (!parameters_.empty()) assumptions_.emplace(recorded.statements, recorded.examples);
  recorded.require_no_written_upload_kept();
  restore_uploads_first(recorded);
  if (cache) {
    binding_ = cache->bind(recorded);
  } else {
    binding_.definition =
        std::make_shared<const Definition>(session_, recorded.statements, recorded.captured);
    binding_.arguments.resize(parameters_.size());
  }
  captured_ = std::move(recorded.captured);
  kernels_ = std::move(recorded.kernels);
}

bool Program::writes(size_t argument) const {
  return argument < parameters_.size() && parameters_[argument].is_written;
}

void Program::replay(const std::vector<Tensor>& arguments) const {
  session_->submit(command_for(arguments));
}

Ticket Program::begin_reserve(const std::vector<Tensor>& arguments, bool runs) const {
  return {session_, session_->begin_reserve(command_for(arguments), runs)};
}

uint64_t Program::reservation_key(const std::vector<Tensor>& arguments) const {
  const Replay command = command_for(arguments);
  uint64_t key = 0;
  const auto add = [&](auto number) {
    key = (key ^ static_cast<uint64_t>(number)) * 0x9e3779b97f4a7c15;
    key ^= key >> 32;
  };
  add(command.program);
  const std::vector<TensorRef>& all = command.arguments;
  for (const TensorRef& argument : all) {
    const auto shares_buffer = [&](const TensorRef& other) {
      return other.buffer == argument.buffer;
    };
    add(std::find_if(all.begin(), all.end(), shares_buffer) - all.begin());
    add(argument.view.dtype);
    add(argument.view.rank());
    for (const int64_t extent : argument.view.shape) add(extent);
    for (const int64_t stride : argument.view.strides) add(stride);
  }
  return key;
}

Replay Program::command_for(const std::vector<Tensor>& arguments) const {
  session_->fork_guard().require_own();
  if (session_->recording()) {
    fail(ErrorKind::invalid, "a program cannot be replayed while another is being recorded");
  }
  require_argument_count(parameters_.size(), arguments.size());
  std::vector<TensorRef> given;
  given.reserve(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    require_session(arguments[i], *session_);
    require_not_traced(arguments[i]);
    if (arguments[i].scalar.has_value() != parameters_[i].is_scalar) {
      fail(ErrorKind::invalid, "argument ", i + 1, " must be a ",
           parameters_[i].is_scalar ? "scalar" : "tensor", ", as its example was");
    }
    given.push_back(arguments[i].ref());
  }
  if (assumptions_) assumptions_->check(given, session_->device());

  Replay command{binding_.definition->id(), {}};
  command.arguments.reserve(binding_.arguments.size());
  auto next = given.begin();
  for (const std::optional<TensorRef>& captured : binding_.arguments)
    command.arguments.push_back(captured ? *captured : *next++);
  return command;
}

}  // namespace gpud::core::client
