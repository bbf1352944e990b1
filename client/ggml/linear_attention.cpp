// Delta nets, RWKV and gated linear attention. In all of them a head's state is a matrix M, with a
// row for each of a value's features and a column for each of a key's. A token does this:
//
//   M = M * decay + (M probe) rewrite' + value key'        output = M query
//
// A prompt is read in chunks. Within one, each token's share in each later one is a number, so all
// but two products can be done for every chunk at once.

#include <algorithm>
#include <cmath>

#include "recurrence.hpp"

namespace gpud::ggml {
namespace {

/// Each has the axes sequence, head, chunk, token, feature.
struct Steps {
  /// What a delta rule reads of the state, and the key that it writes that back under.
  struct Correction {
    Tensor probes, rewrites;
  };

  Tensor decays;  // for each feature of a key, or one for all
  Tensor keys, values, queries;
  std::optional<Correction> correction;
  bool has_one_decay = false;
  bool reads_before_writing = false;

  /// Of steps that are all in one chunk so far.
  Steps in_chunks(int64_t first, int64_t count, int64_t length) const {
    const auto part = [&](const Tensor& x) {
      return x.slice(3, first, first + count * length)
          .reshape({x.extent(0), x.extent(1), count, length, -1});
    };
    Steps parts{part(decays), part(keys),    part(values),        part(queries),
                std::nullopt, has_one_decay, reads_before_writing};
    if (correction) parts.correction = {part(correction->probes), part(correction->rewrites)};
    return parts;
  }
};

/// For one token. The state has the axes of a chunk's matrix.
Tensor take_step(const Steps& step, Tensor& state) {
  const auto read = [&](const Tensor& vector) {
    return gpud::apply("sum", {state * vector}, {{"axis", -1}, {"keepdims", true}});
  };
  Tensor after = state * step.decays + turned(step.values) * step.keys;
  if (const auto& correction = step.correction)
    after = after + read(correction->probes) * correction->rewrites;
  if (!step.reads_before_writing) state = after;
  const Tensor output = read(step.queries);
  state = after;
  return turned(output);
}

/// Products and not differences of logarithms, since a decay may be 0.
Tensor running_products(Tensor x, int64_t axis, int64_t length) {
  for (int64_t run = 1; run < length; run *= 2) x = x * delayed(x, axis, length, run, 1);
  return x;
}

/// What is left after each token of a chunk, of what was there before.
struct Remains {
  Tensor of_state;   // its last axes are that token and the feature
  Tensor of_tokens;  // that token, the one that wrote, and the feature; 0 for a later writer
  bool has_one_decay;

  /// Each token's share in what each one reads.
  Tensor shares(const Tensor& readers, const Tensor& writers) const {
    if (has_one_decay) return matmul(readers, turned(writers)) * of_tokens.squeeze(5);
    return sum(readers.expand_dims(4) * writers.expand_dims(3) * of_tokens, {-1});
  }
};

Remains remains_after(const Steps& chunks, int64_t length) {
  const Session session = Session::of(chunks.decays);
  const Tensor lead = diagonal_numbers(session, length).expand_dims(2);
  const auto where = [&](const char* comparison, const Tensor& x, float other) {
    return gpud::apply(
        "where", {gpud::apply(comparison, {lead, session.scalar(0)}), x, session.scalar(other)});
  };
  const Tensor since = running_products(where("less", chunks.decays.expand_dims(4), 1), -3, length);
  return {running_products(chunks.decays, -2, length), where("less_equal", since, 0),
          chunks.has_one_decay};
}

Tensor take_chunks(const Steps& chunks, int64_t count, int64_t length, Tensor& state) {
  const Remains after = remains_after(chunks, length);
  const Remains before{delayed(after.of_state, -2, length, 1, 1),
                       delayed(after.of_tokens, -3, length, 1, 0), chunks.has_one_decay};
  const Tensor kept = after.of_state.slice(3, length - 1, length);
  const Tensor kept_of_tokens = after.of_tokens.slice(3, length - 1, length).squeeze(3);
  const Tensor added = matmul(turned(chunks.values), chunks.keys * kept_of_tokens);

  // What the probes find is `by_state` times the state that the chunk starts with, plus
  // `by_values`.
  struct Findings {
    Tensor by_state, by_values, rewrites;
  };
  std::optional<Findings> findings;
  if (const auto& correction = chunks.correction) {
    const Tensor& probes = correction->probes;
    const Tensor identity =
        gpud::apply("logical_not", {diagonal_numbers(Session::of(state), length)});
    const Tensor inverse =
        inverse_of_lower(identity - before.shares(probes, correction->rewrites), length);
    findings = {matmul(inverse, probes * before.of_state),
                matmul(inverse, matmul(before.shares(probes, chunks.keys), chunks.values)),
                correction->rewrites * kept_of_tokens};
  }

  std::vector<Tensor> starts, found;
  for (int64_t chunk = 0; chunk < count; ++chunk) {
    const auto its = [&](const Tensor& all) { return all.slice(2, chunk, chunk + 1); };
    starts.push_back(state);
    state = state * its(kept) + its(added);
    if (!findings) continue;
    found.push_back(matmul(its(findings->by_state), turned(starts.back())) +
                    its(findings->by_values));
    state = state + matmul(turned(found.back()), its(findings->rewrites));
  }

  const auto joined_chunks = [](const std::vector<Tensor>& parts) {
    return gpud::apply("concat", parts, {{"axis", 2}});
  };
  const Remains& seen = chunks.reads_before_writing ? before : after;
  Tensor outputs = matmul(chunks.queries * seen.of_state, turned(joined_chunks(starts))) +
                   matmul(seen.shares(chunks.queries, chunks.keys), chunks.values);
  if (const auto& correction = chunks.correction)
    outputs =
        outputs + matmul(seen.shares(chunks.queries, correction->rewrites), joined_chunks(found));
  return outputs;
}

/// The extents of a node's steps, whose sources have the axes sequence, token, head, feature.
struct Layer {
  int64_t sequences, tokens, heads, features;

  Tensor steps_of(const Tensor& source) const {
    return source.reshape({sequences, tokens, heads, -1}).permute({0, 2, 1, 3}).expand_dims(2);
  }

  Tensor state_of(const Tensor& source) const {
    return source.reshape({sequences, heads, 1, features, features});
  }

  // Where each feature has its own decay, so has each pair of a chunk's tokens.
  Recurrence recurrence_for(const Steps& steps) const {
    constexpr int64_t chunks_at_once = 8;
    const int64_t length = chunk_length(steps);
    return {tokens, [=](int64_t left) {
              return left < length ? left : std::min(left / length, chunks_at_once) * length;
            }};
  }

  static int64_t chunk_length(const Steps& steps) { return steps.has_one_decay ? 64 : 16; }

  Tensor advance(const Steps& steps, int64_t first, int64_t end, Tensor& state) const {
    const int64_t length = std::min(end - first, chunk_length(steps));
    const int64_t count = (end - first) / length;
    const Steps chunks = steps.in_chunks(first, count, length);
    const Tensor outputs =
        length == 1 ? take_step(chunks, state) : take_chunks(chunks, count, length, state);
    return outputs.reshape({sequences, heads, -1, features}).permute({0, 2, 1, 3});
  }
};

/// For the ops whose sequences' tokens follow each other.
Layer layer_of(const ggml_tensor* keys, const ggml_tensor* state) {
  const int64_t sequences = state->ne[1];
  require(keys->ne[2] % sequences == 0, "sequences of unlike lengths");
  return {sequences, keys->ne[2] / sequences, keys->ne[1], keys->ne[0]};
}

/// For the ops whose state has a row for each of a key's features. `own` is added to the outputs.
void run_with_turned_state(const NodeReader& node, const Layer& layer, const Steps& steps,
                           size_t state_source, const std::optional<Tensor>& own = std::nullopt) {
  const auto advance = [&](int64_t first, int64_t end, Tensor& stored) {
    Tensor state = turned(stored);
    const Tensor outputs = layer.advance(steps, first, end, state);
    stored = turned(state);
    return own ? outputs + own->slice(3, first, end).squeeze(2).permute({0, 2, 1, 3}) : outputs;
  };
  layer.recurrence_for(steps).run(node, layer.state_of(node.single(state_source)), advance);
}

}  // namespace

void gated_linear_attention(const NodeReader& node) {
  const Layer layer = layer_of(node.source(0), node.source(4));
  const auto of = [&](size_t source) { return layer.steps_of(node.single(source)); };
  run_with_turned_state(node, layer, {of(3), of(0), of(1), of(2) * node.real(0), std::nullopt}, 4);
}

// A token reads its own value with a bonus, and not through the state.
void rwkv6(const NodeReader& node) {
  const Layer layer = layer_of(node.source(0), node.source(5));
  const auto of = [&](size_t source) { return layer.steps_of(node.single(source)); };
  Steps steps{of(4), of(0), of(1), of(2), std::nullopt};
  steps.reads_before_writing = true;
  // To learn where this weight may lie, llama.cpp asks about a node of made-up sizes around it.
  const int64_t count = layer.heads * layer.features;
  const Shape lacking{std::max<int64_t>(count - count_of(node.source(3)), 0)};
  const Tensor bonus =
      gpud::apply("pad", {node.single(3).reshape({-1}).slice(0, 0, count)}, {{"after", lacking}})
          .reshape({layer.heads, 1, 1, layer.features});
  const Tensor share = sum(steps.queries * bonus * steps.keys, {-1}).expand_dims(4);
  run_with_turned_state(node, layer, steps, 5, share * steps.values);
}

void rwkv7(const NodeReader& node) {
  const Layer layer = layer_of(node.source(2), node.source(6));
  const auto of = [&](size_t source) { return layer.steps_of(node.single(source)); };
  const Steps steps{of(1), of(2), of(3), of(0), {{of(4), of(5)}}};
  layer.recurrence_for(steps).run(node, layer.state_of(node.single(6)),
                                  [&](int64_t first, int64_t end, Tensor& state) {
                                    return layer.advance(steps, first, end, state);
                                  });
}

// Until ggml 0.15 no parameter counted the slots. The given state had as many, of which the first
// was read, and the result had the latest last.
void gated_delta_net(const NodeReader& node) {
  require(running_version() >= Version{0, 9, 8}, "a state that may be transposed");
  const auto [features, heads, tokens, sequences] = node.source(2)->ne;
  const Layer layer{sequences, tokens, heads, features};
  const auto of = [&](size_t source) { return layer.steps_of(node.single(source)); };
  // A key or a query serves neighbouring sequences, and heads that are as far apart as it has
  // heads.
  const auto shared = [&](size_t source) {
    const int64_t* const has = node.source(source)->ne;
    require(has[0] == layer.features, "keys and values of unlike lengths");
    const Shape all{has[3], layer.sequences / has[3], layer.tokens, layer.heads / has[1], has[1],
                    has[0]};
    return layer.steps_of(node.single(source).expand_dims(2).expand_dims(1).broadcast_to(all));
  };
  const Tensor decays = gpud::apply("exp", {of(3)});
  const Tensor keys = shared(1);
  const Tensor rates = of(4);
  const Steps steps{decays,
                    keys,
                    of(2) * rates,
                    shared(0) * (1 / std::sqrt(static_cast<float>(features))),
                    {{keys * decays * rates * -1.0F, keys}},
                    node.source(3)->ne[0] == 1};

  const int64_t state_size = heads * features * features;
  Recurrence recurrence = layer.recurrence_for(steps);
  recurrence.has_latest_first = node.integer(0) > 0;
  recurrence.slots = recurrence.has_latest_first
                         ? node.integer(0)
                         : count_of(node.source(5)) / (sequences * state_size);
  const Tensor given = node.single(5).reshape({sequences, -1}).slice(1, 0, state_size);
  recurrence.run(node, layer.state_of(given), [&](int64_t first, int64_t end, Tensor& state) {
    return layer.advance(steps, first, end, state);
  });
}

}  // namespace gpud::ggml
