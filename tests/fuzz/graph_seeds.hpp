#pragma once

// Batches whose ops fuse, share work and alias, each as a stretch and as a program.

#include "protocol/inference/op_rules.hpp"
#include "protocol/wire/codec.hpp"

namespace gpud::fuzz {

/// Writes down a graph both as commands and as a program's statements.
class Transcript {
 public:
  using Id = core::StatementId;

  /// Every argument is a view of this buffer, which is to be allocated first.
  static constexpr core::Allocate memory{1, 1 << 16};

  Transcript(const core::DeviceInfo& device, uint64_t offset) : device_(device), offset_(offset) {}

  Id tensor(const core::Dims& shape, core::DType dtype = core::DType::f32) {
    core::View view = contiguous_view(dtype, shape);
    view.offset = offset_;
    offset_ += (byte_count(dtype, shape) / 256 + 1) * 256;
    return add(core::ArgumentStatement{}, arguments.emplace_back(memory.buffer, view));
  }

  Id scalar(double value) {
    return add(core::ArgumentStatement{}, arguments.emplace_back(core::TensorRef::of(value)));
  }

  Id view(Id source, const core::ViewChange& change) {
    core::TensorRef changed = values_[source];
    changed.view = change_view(changed.view, change).value();
    return add(core::ViewStatement{source, change}, changed);
  }

  Id call(core::Op op, const std::vector<Id>& inputs, std::optional<Id> output = std::nullopt,
          const core::Attributes& attributes = {}) {
    core::Apply apply{op, {}, {}, attributes};
    for (const Id input : inputs) apply.inputs.push_back(values_[input]);
    const core::Signature result = infer(op, apply.inputs, attributes, device_);
    apply.output = output ? values_[*output] : temporary(result.result_dtype, result.result_shape);
    commands.emplace_back(apply);
    return add(core::ApplyStatement{op, inputs, output, attributes}, apply.output);
  }

  std::vector<core::Command> commands;
  std::vector<core::Command> releases;
  std::vector<core::Statement> statements;
  std::vector<core::TensorRef> arguments;

 private:
  Id add(core::Statement statement, const core::TensorRef& value) {
    statements.push_back(std::move(statement));
    values_.push_back(value);
    return static_cast<Id>(values_.size() - 1);
  }

  core::TensorRef temporary(core::DType dtype, const core::Dims& shape) {
    const core::BufferId id = memory.buffer + 1 + releases.size();
    commands.emplace_back(core::Allocate{id, byte_count(dtype, shape)});
    releases.emplace_back(core::Release{id});
    return {id, contiguous_view(dtype, shape)};
  }

  const core::DeviceInfo& device_;
  uint64_t offset_;
  std::vector<core::TensorRef> values_;  // by statement
};

namespace graphs {

using core::AttributeKey;
using core::DType;
using core::Op;
using Kind = core::ViewChange::Kind;

inline void aliasing(Transcript& t, int64_t n) {
  const auto x = t.tensor({n, n});
  const auto turned = t.view(x, {Kind::permute, {1, 0}});
  const auto sum =
      t.call(Op::add, {t.call(Op::multiply, {x, t.scalar(static_cast<double>(n))}), turned});
  t.call(Op::subtract, {t.call(Op::exp, {sum}), t.call(Op::exp, {sum})}, turned);
  const auto flat = t.view(t.call(Op::abs, {turned}), {Kind::reshape, {-1}});
  t.call(Op::sum, {flat}, t.tensor({}));
  t.call(Op::softmax, {t.call(Op::add, {x, t.tensor({n})})}, x);
}

inline void feed_forward(Transcript& t, int64_t n) {
  const auto x = t.tensor({1, 32});
  const auto normed = t.call(Op::rms_norm, {x, t.tensor({32})});
  const auto product = [&](auto vector, int64_t rows, int64_t depth) {
    const auto weight = t.view(t.tensor({rows, depth}, DType::f16), {Kind::permute, {1, 0}});
    return t.call(Op::matmul, {vector, weight});
  };
  const auto gate = t.call(Op::silu, {product(normed, 8 * n, 32)});
  const auto hidden = t.call(Op::multiply, {gate, product(normed, 8 * n, 32)});
  t.call(Op::add, {x, product(hidden, 32, 8 * n)}, x);
}

inline void quantized(Transcript& t, int64_t n) {
  const auto normed = t.call(Op::rms_norm, {t.tensor({1, 64})});
  for (const DType dtype : {DType::q4_0, DType::q8_0}) {
    const auto product = t.call(Op::quantized_matmul, {normed, t.tensor({n, 2}, dtype)});
    t.call(Op::add, {product, t.tensor({n})}, t.tensor({1, n}));
  }
}

inline void attending(Transcript& t, int64_t n) {
  const auto position = t.tensor({1}, DType::i32);
  const auto query = t.call(Op::rotary_embedding, {t.tensor({2, 1, 8}), position});
  const auto keys = t.tensor({2, n, 8});
  const auto values = t.tensor({2, n, 8});
  for (const auto cache : {keys, values})
    t.call(Op::index_copy, {cache, position, query}, cache, {{{AttributeKey::axis, {1}}}});
  t.call(Op::scaled_dot_product_attention, {query, keys, values}, t.tensor({2, 1, 8}));
}

/// More than 256 indices are checked in another way.
inline void indexing(Transcript& t, int64_t n) {
  const auto x = t.tensor({n + 1});
  const auto many = t.tensor({254 + n}, DType::i64);
  t.call(Op::index_copy, {x, many, t.call(Op::take, {x, many})}, x);
  const core::Attributes two{{{AttributeKey::k, {2}}}};
  const auto best = t.call(Op::take, {x, t.call(Op::argtopk, {x}, std::nullopt, two)});
  t.call(Op::add, {best, t.call(Op::topk, {x}, std::nullopt, two)}, t.tensor({2}));
}

}  // namespace graphs

inline std::vector<core::Batch> graph_seeds(const core::DeviceInfo& device) {
  using namespace graphs;
  std::vector<core::Batch> all;
  for (const auto graph : {aliasing, feed_forward, quantized, attending, indexing}) {
    const auto transcript = [&](int64_t n, uint64_t offset) {
      Transcript made(device, offset);
      graph(made, n);
      return made;
    };
    const Transcript first = transcript(4, 0);
    const Transcript moved = transcript(4, 512);
    const Transcript other = transcript(5, 0);

    core::Batch stretches{{Transcript::memory}};
    for (core::TicketId ticket = 1; const Transcript* each : {&first, &moved, &other}) {
      for (const auto* part : {&each->commands, &each->releases})
        stretches.commands.insert(stretches.commands.end(), part->begin(), part->end());
      stretches.commands.emplace_back(core::Sync{ticket++});
    }
    all.push_back(stretches);
    all.push_back({{Transcript::memory, core::Define{1, first.statements},
                    core::Reserve{1, {1, first.arguments}, true}, core::Replay{1, moved.arguments},
                    core::Replay{1, other.arguments}, core::Replay{1, transcript(1, 0).arguments},
                    core::Replay{1, first.arguments}, core::Sync{2}, core::Forget{1}}});
  }
  return all;
}

}  // namespace gpud::fuzz
