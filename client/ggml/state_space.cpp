// The ops of state-space layers, such as Mamba's.

#include <algorithm>

#include "recurrence.hpp"

namespace gpud::ggml {
namespace {

/// A state-space layer's inputs for some tokens. The axes are the sequences, the tokens, the
/// groups, a group's heads, a head's features, and the state's entries.
struct ScanSteps {
  Tensor decays;  // logarithms, for each head or each of its entries
  Tensor inputs;  // for each feature
  Tensor writes;  // for each entry, in a group
  Tensor reads;   // likewise

  ScanSteps of_tokens(int64_t first, int64_t end) const {
    return {decays.slice(1, first, end), inputs.slice(1, first, end), writes.slice(1, first, end),
            reads.slice(1, first, end)};
  }
};

Tensor exp_of(const Tensor& x) {
  return gpud::apply("exp", {x});
}

/// Works out every token's state, by joining ever longer runs of steps. Gives the outputs, and
/// moves `state` on.
Tensor scan_by_doubling(const ScanSteps& steps, int64_t tokens, Tensor& state) {
  Tensor factors = exp_of(steps.decays);
  Tensor terms = steps.inputs * steps.writes;
  for (int64_t run = 1; run < tokens; run *= 2) {
    terms = terms + factors * delayed(terms, -5, tokens, run, 0);
    factors = factors * delayed(factors, -5, tokens, run, 1);
  }
  const Tensor states = factors * state + terms;
  state = states.slice(1, tokens - 1, tokens);
  return sum(states * steps.reads, {-1});
}

/// The same where a head's entries decay alike. Then a token's share in a later one's output is one
/// number, and the work is products of matrices.
Tensor scan_by_products(const ScanSteps& steps, int64_t tokens, Tensor& state) {
  const auto by_head = [](const Tensor& x, int64_t spare) {
    return x.squeeze(spare).permute({0, 2, 3, 1, 4});
  };
  const Tensor inputs = by_head(steps.inputs, 5);
  const Tensor writes = by_head(steps.writes, 4);
  const Tensor reads = by_head(steps.reads, 4);
  const Tensor decays = by_head(steps.decays, 5);
  const Tensor before = state.squeeze(1);

  // Differences of running totals would lose the digits of a small decay that follows a large one.
  const auto summed_down = [](const Tensor& x) {
    return gpud::apply("cumulative_sum", {x}, {{"axis", 3}});
  };
  const Tensor shares = exp_of(summed_down(part_of(decays, tokens, "less")));
  const Tensor kept = exp_of(summed_down(decays));

  const Tensor outputs =
      matmul(part_of(shares * matmul(reads, turned(writes)), tokens, "less_equal"), inputs) +
      kept * matmul(reads, turned(before));
  const Tensor last_shares = shares.slice(3, tokens - 1, tokens);
  state =
      (kept.slice(3, tokens - 1, tokens) * before + matmul(turned(inputs) * last_shares, writes))
          .expand_dims(1);
  return outputs.permute({0, 3, 1, 2, 4});
}

}  // namespace

// The input has the state's values before the tokens', so there is no padding.
Tensor short_convolution(const NodeReader& node) {
  constexpr int64_t most_taps = 64;
  const int64_t taps = node.source(1)->ne[0];
  require(taps > 0 && taps <= most_taps, "so long a filter");
  const Tensor x = node.single(0);
  const Tensor filters = node.single(1);
  const auto term = [&](int64_t tap) {
    return x.slice(3, tap, tap + node.self->ne[1]).permute({0, 1, 3, 2}) *
           filters.slice(3, tap, tap + 1).permute({0, 1, 3, 2});
  };
  Tensor sum = term(0);
  for (int64_t tap = 1; tap < taps; ++tap) sum = sum + term(tap);
  return sum;
}

void state_space_scan(const NodeReader& node) {
  const auto [features, heads, tokens, sequences] = node.source(1)->ne;
  const int64_t entries = node.source(0)->ne[0];
  const int64_t groups = node.source(4)->ne[1];
  require(heads % groups == 0, "such groups");

  const int64_t sharing = heads / groups;
  const Tensor times =
      gpud::apply("softplus", {node.single(2)}).reshape({sequences, tokens, groups, sharing, 1, 1});
  const auto by_entry = [&](size_t source) {
    return node.single(source).expand_dims(3).expand_dims(3);
  };
  const ScanSteps steps{
      times * node.single(3).reshape({groups, sharing, 1, -1}),
      times * node.single(1).reshape({sequences, tokens, groups, sharing, features, 1}),
      by_entry(4), by_entry(5)};
  const Tensor given =
      gpud::apply("take", {node.single(0), node.indices(6).reshape({-1})}, {{"axis", 0}})
          .reshape({sequences, 1, groups, sharing, features, entries});

  const auto stride = [](int64_t left) { return std::min<int64_t>(left, 128); };
  const Recurrence recurrence{tokens, stride, std::max(node.integer(0), 1)};
  recurrence.run(node, given, [&](int64_t first, int64_t end, Tensor& state) {
    const bool has_one_decay = node.source(3)->ne[0] == 1 && end - first > 1;
    const auto scan = has_one_decay ? scan_by_products : scan_by_doubling;
    return scan(steps.of_tokens(first, end), end - first, state);
  });
}

}  // namespace gpud::ggml
