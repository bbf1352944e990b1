#pragma once

#include "attention_finder.hpp"
#include "model.hpp"
#include "value.hpp"

namespace gpud::onnx {

/// By ValueId.
using Bindings = std::vector<std::optional<Value>>;

/// What the device has given for a node's questions, by their order.
using Answers = std::map<size_t, Known>;

/// Thrown by a node that needs to know what only the device does.
struct Question {
  size_t number;
  Value value;
  bool is_guessable;
};

/// Translates a model's nodes, one after another, for given shapes.
class Walk {
 public:
  /// `seeds` is two u32, if the model has random ops: one that counts the runs, and a random one.
  Walk(const Model& model, const Session& session, Bindings values, std::optional<Value> seeds)
      : model_(model), session_(session), values_(std::move(values)), seeds_(std::move(seeds)) {}

  /// For a node of the main graph. After a Question, it is translated again with one more answer.
  void translate(const Node& node, const Answers& answers);

  void forget(ValueId id) { values_[id].reset(); }

  /// The inputs whose values the translation depends on.
  InputSet consulted() const { return consulted_; }

  const Model& model() const { return model_; }
  const Session& session() const { return session_; }
  const Value& value(ValueId id) const;

  // As in Call.
  Known contents(const Value& value, bool is_guessable);
  Value seed(std::optional<double> given);
  Values run(const Graph& graph, const Values& inputs);

 private:
  void translate(const Node& node);

  const Model& model_;
  const Session& session_;
  Bindings values_;
  std::optional<Value> seeds_;
  AttentionFinder attention_;

  InputSet consulted_ = 0;
  const Answers* answers_ = nullptr;
  size_t questions_ = 0;
  uint32_t node_number_ = 0;
  uint32_t draws_ = 0;  // of that node, in all its rounds
};

}  // namespace gpud::onnx
