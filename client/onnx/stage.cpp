#include "stage.hpp"

namespace gpud::onnx {
namespace {

struct EndOfRehearsal {};

Value stored_in(const Tensor& room, const Value& value) {
  apply_into(room, "copy", {value.tensor()});
  return {value.session(), room};
}

}  // namespace

std::vector<size_t> last_uses_in(const Model& model) {
  std::vector<size_t> last_uses(model.values.size());
  const std::vector<Node>& nodes = model.main.nodes;
  for (size_t at = 0; at < nodes.size(); ++at)
    nodes[at].for_each_input([&](ValueId id) { last_uses[id] = at; });
  for (const ValueId id : model.main.outputs) last_uses[id] = nodes.size();
  return last_uses;
}

Stage::Stage(const Start& start) {
  try {
    record(start);
  } catch (const Error& error) {
    if (error.status() != GPUD_ERROR_OUT_OF_MEMORY) throw;
    translate(start, [](const Value& value) {
      return stored_in(value.session().zeros(value.dtype(), value.shape()), value);
    });
  }
  replay();
}

// What outlasts a recording needs its tensor beforehand, so a rehearsal finds the shapes.
void Stage::record(const Start& start) {
  const Session& session = start.programs.session();
  std::vector<std::pair<DType, Shape>> forms;
  try {
    const Program rehearsal(start.programs, {}, [&](const auto&) {
      translate(start, [&](const Value& value) {
        forms.emplace_back(value.dtype(), value.shape());
        return value;
      });
      throw EndOfRehearsal();  // NOLINT(hicpp-exception-baseclass)
    });
  } catch (const EndOfRehearsal&) {  // NOLINT(bugprone-empty-catch)
  }
  rooms_.reserve(forms.size());
  for (const auto& [dtype, shape] : forms) rooms_.push_back(session.zeros(dtype, shape));
  program_.emplace(start.programs, std::vector<Tensor>{}, [&](const auto&) {
    size_t next = 0;
    translate(start, [&](const Value& value) { return stored_in(rooms_.at(next++), value); });
  });
}

void Stage::replay() const {
  if (program_) program_->replay({});
}

void Stage::translate(const Start& start, const Store& store) {
  const auto stored = [&](const Value& value) {
    return value.is_fixed() ? Value(value.session(), *value.known()) : store(value);
  };
  const std::vector<Node>& nodes = start.model.main.nodes;
  Walk walk(start.model, start.programs.session(), start.values, start.seeds);
  question_.reset();
  answers_ = start.answers;
  try {
    for (end_ = start.node; end_ < nodes.size(); ++end_, answers_.clear()) {
      walk.translate(nodes[end_], answers_);
      nodes[end_].for_each_input([&](ValueId id) {
        if (start.last_uses[id] == end_ && !start.model.values[id].constant) walk.forget(id);
      });
    }
  } catch (const Question& question) {
    question_ = {question.number, stored(question.value), question.is_guessable};
  }
  consulted_ = walk.consulted();
  values_ = start.values;
  small_integers_.clear();
  for (size_t at = start.node; at < end_; ++at) {
    for (const ValueId id : nodes[at].outputs) {
      if (id == no_value || start.last_uses[id] < end_) continue;
      const Value& value = values_[id].emplace(stored(walk.value(id)));
      if (!value.is_fixed() && !is_float(value.dtype()) && value.count() <= most_known)
        small_integers_.push_back(id);
    }
  }
}

Values Stage::wanted() const {
  Values values{question_.value().value};
  for (const ValueId id : small_integers_) values.push_back(values_[id].value());
  return values;
}

Reading Stage::begin_reading() const {
  const Values values = wanted();
  Reading reading{Findings(values.size())};
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t size = static_cast<size_t>(values[i].count()) * size_of(values[i].dtype());
    Known& room = reading.findings[i].emplace(
        Known{values[i].dtype(), values[i].shape(), std::vector<char>(size)});
    reading.tickets.push_back(values[i].tensor().read_begin(room.bytes.data(), size));
  }
  return reading;
}

std::optional<Findings> Stage::guess(const Habits& habits) const {
  if (!question_.value().is_guessable) return std::nullopt;
  const Values values = wanted();
  Findings findings(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const auto found = habits.find({end_, question_.value().number, i});
    if (found == habits.end() || (i > 0 && values[i].dtype() != DType::boolean)) continue;
    const auto& [element, is_steady] = found->second;
    if (is_steady && element.dtype == values[i].dtype())
      findings[i] = element.broadcast(values[i].shape());
  }
  if (!findings[0]) return std::nullopt;
  return findings;
}

void Stage::learn(const Findings& findings, Habits& habits) const {
  if (!question_.value().is_guessable) return;
  for (size_t i = 0; i < findings.size(); ++i) {
    const auto& [dtype, shape, bytes] = findings[i].value();
    if (bytes.empty()) continue;
    const auto second = bytes.begin() + static_cast<ptrdiff_t>(size_of(dtype));
    const Known first{dtype, {}, {bytes.begin(), second}};
    Habit& habit =
        habits.try_emplace({end_, question_.value().number, i}, Habit{first, true}).first->second;
    habit = {first,
             std::equal(second, bytes.end(), bytes.begin()) && first.bytes == habit.element.bytes};
  }
}

void Stage::go_on(const Findings& findings, Start& start) const {
  start.node = end_;
  start.answers = answers_;
  start.answers.emplace(question_.value().number, findings[0].value());
  for (size_t i = 0; i < small_integers_.size(); ++i) {
    std::optional<Value>& value = start.values[small_integers_[i]];
    value = Value(value.value().session(), value->tensor(), findings[1 + i], 0);
  }
}

}  // namespace gpud::onnx
