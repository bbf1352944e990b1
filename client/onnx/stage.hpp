#pragma once

#include <gpud/program.hpp>

#include "walk.hpp"

namespace gpud::onnx {

/// For each value, the position of the last main node that reads it. That of an output is past them
/// all.
std::vector<size_t> last_uses_in(const Model& model);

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

  /// Those that are left for later nodes.
  const Bindings& values() const { return values_; }

  /// The answer to its question, and then any small integers that it leaves, which later nodes may
  /// well ask for. It takes one round trip.
  std::vector<Known> read_findings() const;

  /// Makes `start`, which has this stage's values, that of the next stage.
  void go_on(const std::vector<Known>& findings, Start& start) const;

 private:
  /// Puts a value in a tensor that outlasts the stage's recording.
  using Store = std::function<Value(const Value&)>;

  void record(const Start& start);
  void translate(const Start& start, const Store& store);

  std::optional<Program> program_;
  Bindings values_;
  InputSet consulted_ = 0;
  size_t end_ = 0;
  Answers answers_;  // that the node at the end has had so far
  std::optional<Question> question_;
  std::vector<ValueId> small_integers_;
};

}  // namespace gpud::onnx
