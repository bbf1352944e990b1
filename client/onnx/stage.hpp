#pragma once

#include <gpud/program.hpp>

#include <array>

#include "walk.hpp"

namespace gpud::onnx {

/// For each value, the position of the last main node that reads it. That of an output is past them
/// all.
std::vector<size_t> last_uses_in(const Model& model);

/// The answer to a stage's question, and then any small integers that it leaves, which later nodes
/// may well ask for. A guess lacks some of those.
using Findings = std::vector<std::optional<Known>>;

/// Findings on their way from the device.
struct Reading {
  Findings findings;
  std::vector<Ticket> tickets;
};

/// The value that all of a finding's elements had when it was last read. Checks of a range give the
/// same at every run, whatever the length of the input.
struct Habit {
  Known element;
  bool is_steady;  // it did not change at that reading
};

/// By the node that asks, the number of its question, and the place among the findings.
using Habits = std::map<std::array<size_t, 3>, Habit>;

/// The nodes that can run before the client has to know what the device computed, as one program.
class Stage {
 public:
  struct Start {
    const Model& model;
    const std::vector<size_t>& last_uses;
    const ProgramCache& programs;
    Bindings values;
    std::optional<Value> seeds;
    size_t node = 0;
    Answers answers;  // for that node
  };

  /// Translates the nodes, and starts them.
  explicit Stage(const Start& start);

  /// Starts them again, on the same tensors.
  void replay() const;

  /// False if they were too many for a program, and so were sent one by one.
  bool can_replay() const { return program_.has_value(); }

  InputSet consulted() const { return consulted_; }

  /// Whether the model's outputs are among the values.
  bool is_last() const { return !question_; }

  /// The tensors that its program writes.
  const std::vector<Tensor>& rooms() const { return rooms_; }

  /// Those that are left for later nodes.
  const Bindings& values() const { return values_; }

  Reading begin_reading() const;

  /// Nothing unless its question is guessable, and has a steady habit.
  std::optional<Findings> guess(const Habits& habits) const;
  void learn(const Findings& findings, Habits& habits) const;

  /// Makes `start`, which has this stage's values, that of the next stage.
  void go_on(const Findings& findings, Start& start) const;

 private:
  /// Puts a value in a tensor that outlasts the stage's recording.
  using Store = std::function<Value(const Value&)>;

  Values wanted() const;
  void record(const Start& start);
  void translate(const Start& start, const Store& store);

  std::optional<Program> program_;
  std::vector<Tensor> rooms_;
  Bindings values_;
  InputSet consulted_ = 0;
  size_t end_ = 0;
  Answers answers_;  // that the node at the end has had so far
  std::optional<Question> question_;
  std::vector<ValueId> small_integers_;
};

}  // namespace gpud::onnx
