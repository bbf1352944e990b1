#include "client/library/session/program_cache.hpp"

#include <cstring>

namespace gpud::core::client {
namespace {

constexpr size_t most_entries = 256;

/// Half of what a session may hold, which leaves the rest to its other programs.
constexpr size_t most_statements = size_t{1} << 15;

/// See add_neighbours().
constexpr ptrdiff_t most_neighbours = 16;

/// Unlike ==, this tells the two zeros apart, and takes a NaN for itself.
bool have_same_bits(double a, double b) {
  uint64_t first = 0;
  uint64_t second = 0;
  std::memcpy(&first, &a, sizeof a);
  std::memcpy(&second, &b, sizeof b);
  return first == second;
}

bool is_same_attribute(const Attribute& a, const Attribute& b) {
  return a.key == b.key && a.values == b.values && have_same_bits(a.real, b.real);
}

/// Whether the statements differ in nothing but what an argument may change.
bool is_alike(const Statement& a, const Statement& b, bool sizes_may_differ) {
  if (a.index() != b.index()) return false;
  if (const auto* apply = std::get_if<ApplyStatement>(&a)) {
    const auto& other = std::get<ApplyStatement>(b);
    const auto& ours = apply->attributes.items;
    const auto& theirs = other.attributes.items;
    return apply->op == other.op && apply->inputs == other.inputs &&
           apply->output == other.output &&
           std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(), is_same_attribute);
  }
  if (const auto* run = std::get_if<RunKernelStatement>(&a)) {
    const auto& other = std::get<RunKernelStatement>(b);
    return run->setup == other.setup && run->inputs == other.inputs;
  }
  if (const auto* view = std::get_if<ViewStatement>(&a)) {
    const auto& other = std::get<ViewStatement>(b);
    ViewChange change = view->change;
    if (change.values.size() != other.change.values.size()) return false;
    for (size_t place = 0; sizes_may_differ && place < change.values.size(); ++place) {
      if (change.is_size(place)) change.values[place] = other.change.values[place];
    }
    return view->source == other.source && change.kind == other.change.kind &&
           change.values == other.change.values;
  }
  const auto* capture = std::get_if<TensorRef>(&a);
  if (!capture) return true;
  const auto& other = std::get<TensorRef>(b);
  return capture->scalar.has_value() == other.scalar.has_value() &&
         capture->view.dtype == other.view.dtype && capture->view.rank() == other.view.rank();
}

/// For statements that are alike.
bool has_moved(const Statement& before, const Statement& now) {
  const auto* a = std::get_if<TensorRef>(&before);
  if (!a) return false;
  const auto& b = std::get<TensorRef>(now);
  if (!a->scalar) return a->buffer != b.buffer || !(a->view == b.view);
  const auto* real = std::get_if<double>(&*a->scalar);
  return real ? !have_same_bits(*real, real_of(b.scalar.value_or(0.0))) : a->scalar != b.scalar;
}

/// 0 for a statement that captures no tensor.
BufferId buffer_of(const Statement& statement) {
  const auto* capture = std::get_if<TensorRef>(&statement);
  return capture ? capture->buffer : 0;
}

/// Where an allocator has moved one tensor of a buffer, it soon moves the others. If they are few,
/// sending them each time costs less than another program and its plan.
std::vector<bool> add_neighbours(const std::vector<Statement>& statements,
                                 std::vector<bool> is_moved) {
  std::map<BufferId, ptrdiff_t> unmoved;
  for (size_t i = 0; i < statements.size(); ++i) {
    if (buffer_of(statements[i]) != 0 && is_moved[i]) unmoved[buffer_of(statements[i])] = 0;
  }
  for (size_t i = 0; i < statements.size(); ++i) {
    const auto found = unmoved.find(buffer_of(statements[i]));
    if (found != unmoved.end() && !is_moved[i]) ++found->second;
  }
  for (size_t i = 0; i < statements.size(); ++i) {
    const auto found = unmoved.find(buffer_of(statements[i]));
    if (found != unmoved.end() && found->second <= most_neighbours) is_moved[i] = true;
  }
  return is_moved;
}

}  // namespace

size_t ProgramCache::Openings::count() const {
  return static_cast<size_t>(std::count(is_moved.begin(), is_moved.end(), true)) +
         sizes.argument_count();
}

Binding ProgramCache::bind(const Recorded& recorded) {
  const std::lock_guard<std::mutex> lock(mutex_);
  const ViewSizes sizes(recorded.statements);
  const Entry& entry = entry_for(recorded, sizes);
  Binding binding{entry.definition, {}};
  for (const int64_t size : entry.openings.sizes.arguments_for(sizes))
    binding.arguments.emplace_back(TensorRef::of(size));
  for (size_t i = 0; i < recorded.statements.size(); ++i) {
    const Statement& statement = recorded.statements[i];
    if (entry.openings.is_moved[i]) binding.arguments.emplace_back(std::get<TensorRef>(statement));
    if (std::holds_alternative<ArgumentStatement>(statement)) binding.arguments.emplace_back();
  }
  return binding;
}

void ProgramCache::forget(const std::shared_ptr<const Buffer>& buffer) {
  const std::lock_guard<std::mutex> lock(mutex_);
  entries_.remove_if(
      [&](const Entry& entry) { return !buffer || entry.definition->captures(buffer); });
}

// An entry's arguments only grow, so recordings that keep changing soon settle on one program.
const ProgramCache::Entry& ProgramCache::entry_for(const Recorded& recorded,
                                                   const ViewSizes& sizes) {
  const std::vector<Statement>& statements = recorded.statements;
  const size_t room = max_program_arguments - recorded.parameters.size();
  const auto are_alike = [may_differ = shares_across_shapes_.load()](const Statement& a,
                                                                     const Statement& b) {
    return is_alike(a, b, may_differ);
  };
  auto nearest = entries_.end();
  Openings fewest{std::vector<bool>(statements.size(), false), sizes};
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (!std::equal(statements.begin(), statements.end(), entry->statements.begin(),
                    entry->statements.end(), are_alike))
      continue;
    Openings needed{entry->openings.is_moved, entry->openings.sizes.widened_for(sizes)};
    for (size_t i = 0; i < statements.size(); ++i) {
      if (has_moved(entry->statements[i], statements[i])) needed.is_moved[i] = true;
    }
    const size_t count = needed.count();
    if (count == entry->openings.count()) {
      entries_.splice(entries_.begin(), entries_, entry);
      return *entry;
    }
    if (count > room || (nearest != entries_.end() && count >= fewest.count())) continue;
    nearest = entry;
    fewest = std::move(needed);
  }
  if (nearest != entries_.end()) entries_.erase(nearest);
  Openings generous{add_neighbours(statements, fewest.is_moved), fewest.sizes};
  const bool fits = generous.count() <= room;
  return define(recorded, std::move(fits ? generous : fewest));
}

const ProgramCache::Entry& ProgramCache::define(const Recorded& recorded, Openings openings) {
  size_t statement_count = recorded.statements.size();
  size_t entry_count = 1;
  entries_.remove_if([&](const Entry& entry) {
    return (statement_count += entry.statements.size()) > most_statements ||
           ++entry_count > most_entries;
  });

  std::vector<Statement> statements = recorded.statements;
  std::set<BufferId> named;
  for (size_t i = 0; i < statements.size(); ++i) {
    if (openings.is_moved[i]) statements[i] = ArgumentStatement{};
    named.insert(buffer_of(statements[i]));
  }
  openings.sizes.open(statements);
  BufferSet captured;
  for (const auto& buffer : recorded.captured) {
    if (named.count(buffer->id) > 0) captured.insert(buffer);
  }
  auto definition = std::make_shared<const Definition>(session_, statements, std::move(captured));
  entries_.push_front({recorded.statements, std::move(openings), std::move(definition)});
  return entries_.front();
}

}  // namespace gpud::core::client
