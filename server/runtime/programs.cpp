#include "server/runtime/programs.hpp"

#include <utility>

namespace gpud::core::server {
namespace {

void require_earlier(const Statement& statement, size_t position) {
  for_each_reference(statement, [&](StatementId id) {
    if (id >= position) {
      fail(ErrorKind::invalid, "statement ", position, " names statement ", id,
           ", which is not an earlier one");
    }
  });
}

/// A tensor in a session's buffer that a statement is, or else is somewhere within.
struct Whereabouts {
  TensorRef tensor;
  bool is_exact = true;
};

/// Nothing for a reshape that makes a copy.
std::optional<Whereabouts> viewed(Whereabouts source, const ViewStatement& viewing) {
  if (!viewing.open_sizes.empty()) source.is_exact = false;
  if (!source.is_exact) return source;
  try {
    check_view(source.tensor.view, size_limit);
    const std::optional<View> view = change_view(source.tensor.view, viewing.change);
    if (!view) return std::nullopt;
    source.tensor.view = *view;
  } catch (const Error&) {
    source.is_exact = false;
  }
  return source;
}

}  // namespace

void Programs::define(const Define& definition) {
  if (!programs_.contains(definition.program)) require_room_for_statements(programs_.size() + 1);
  Program& program = programs_[definition.program];
  const bool was_incomplete = std::exchange(program.is_incomplete, true);
  require_room_for_statements(statement_count_ + definition.statements.size());
  for (const Statement& statement : definition.statements) {
    require_earlier(statement, program.statements.size());
    program.statements.push_back(statement);
    ++statement_count_;
    program.argument_count += std::holds_alternative<ArgumentStatement>(statement) ? 1 : 0;
    const auto* fixed = std::get_if<TensorRef>(&statement);
    if (fixed != nullptr && !fixed->scalar &&
        program.buffer_numbers.try_emplace(fixed->buffer, program.buffers.size()).second) {
      program.buffers.push_back(fixed->buffer);
    }
  }
  program.is_incomplete = was_incomplete;
}

void Programs::forget(ProgramId id) {
  statement_count_ -= find(id).statements.size();
  programs_.erase(id);
}

const Program& Programs::for_replay(const Replay& replay) const {
  const Program& program = find(replay.program);
  if (program.is_incomplete)
    fail(ErrorKind::invalid, "the definition of program ", replay.program, " failed");
  require_argument_count(program.argument_count, replay.arguments.size());
  return program;
}

std::vector<TensorRef> Programs::outputs_of(const Replay& replay,
                                            const UserKernels& kernels) const {
  std::vector<TensorRef> outputs;
  if (!programs_.contains(replay.program)) return outputs;
  std::vector<std::optional<Whereabouts>> places;  // nothing for what the program computes
  size_t argument = 0;
  for (const Statement& statement : find(replay.program).statements) {
    const TensorRef* given = std::get_if<TensorRef>(&statement);
    if (std::holds_alternative<ArgumentStatement>(statement) && argument < replay.arguments.size())
      given = &replay.arguments[argument++];
    std::optional<Whereabouts> place;
    if (given != nullptr && !given->scalar) place = {*given};
    if (const auto* view = std::get_if<ViewStatement>(&statement); view != nullptr) {
      if (const auto& source = places[view->source]) place = viewed(*source, *view);
    }
    if (const auto* apply = std::get_if<ApplyStatement>(&statement);
        apply != nullptr && apply->output) {
      place = places[*apply->output];
      if (place) outputs.push_back(place->tensor);
    }
    if (const auto* run = std::get_if<RunKernelStatement>(&statement); run != nullptr) {
      for (size_t i = 0; i < run->inputs.size(); ++i) {
        const std::optional<Whereabouts>& input = places[run->inputs[i]];
        if (input && kernels.writes(run->setup.kernel, i)) outputs.push_back(input->tensor);
      }
    }
    places.push_back(place);
  }
  return outputs;
}

const Program& Programs::find(ProgramId id) const {
  const auto found = programs_.find(id);
  if (found == programs_.end()) fail(ErrorKind::invalid, "unknown program ", id);
  return found->second;
}

}  // namespace gpud::core::server
