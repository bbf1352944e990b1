// Writes in place, when ggml's scheduler shares a graph between the plugin and its CPU.

#include <ggml-cpu.h>

#include "ggml/graphs.hpp"
#include "support/errors.hpp"

namespace gpud::test {
namespace {

struct Shared : Graphs {
  ggml_context* c = context();
  ggml_tensor* ones() { return ggml_scale(c, weight({2, 2, 2, 2}), 0.5); }
};

TEST_CASE_METHOD(Shared, "a part of a result is set in place") {
  CHECK(schedule(ggml_set_1d_inplace(c, ones(), vector({7, 7}), sizeof(float))) ==
        Values{1, 7, 7, 1});
}

TEST_CASE_METHOD(Shared, "a result that the CPU had to compute is written there") {
  const auto on_cpu = [&] { return ggml_diag_mask_zero(c, ones(), 4); };
  REQUIRE(!accepts(on_cpu()));
  ggml_tensor* set = ggml_set_1d_inplace(c, on_cpu(), vector({7, 7}), sizeof(float));
  CHECK(schedule(ggml_mul(c, set, vector({2}))) == Values{2, 14, 14, 2});
  ggml_tensor* lacking = ggml_leaky_relu(c, ggml_neg_inplace(c, on_cpu()), 0.25, true);
  CHECK(schedule(ggml_mul(c, lacking, vector({4}))) == Values{-1, -1, -1, -1});
}

TEST_CASE_METHOD(Shared, "the plugin writes in place to a result that lies beside local weights") {
  ggml_tensor* local = ggml_mul(c, ones(), local_weight({1, 2, 3, 4}));
  ggml_tensor* clamped = ggml_clamp(c, local, 2, 3);
  ggml_tensor* set = ggml_set_1d_inplace(c, clamped, vector({7}), sizeof(float));
  CHECK(schedule(ggml_neg(c, ggml_mul(c, set, weight({2})))) == Values{-4, -14, -6, -6});
}

TEST_CASE_METHOD(Shared, "a copy to a new tensor that the plugin cannot make is left to the CPU") {
  ggml_tensor* x = ggml_scale(c, vector(Values(32, 2)), 0.5);
  CHECK(schedule(ggml_cpy(c, x, ggml_new_tensor_1d(c, GGML_TYPE_MXFP4, 32))) == Values(32, 1));
}

TEST_CASE("a write in place that cannot be done fails its graph by name, and the next one works") {
  using Make = ggml_tensor* (*)(Shared&);
  const Make to_a_result = [](Shared& s) { return ggml_diag_mask_zero_inplace(s.c, s.ones(), 4); };
  const Make to_a_cache = [](Shared& s) {
    return ggml_set_rows(s.c, s.tensor(GGML_TYPE_MXFP4, {32, 2}), s.floats({32}),
                         s.indices({1}, {1}));
  };
  const Make drawn_to_the_cpu = [](Shared& s) {
    return ggml_add_inplace(s.c, s.ones(), s.local_weight({1}));
  };
  const Make copied_too_early = [](Shared& s) {
    ggml_tensor* local = ggml_scale(s.c, s.local_weight({1, 2}), 2);
    ggml_tensor* view = ggml_reshape_2d(s.c, ggml_neg_inplace(s.c, local), 1, 2);
    return ggml_mul(s.c, view, s.weight({3}));
  };
  const auto [make, op] =
      GENERATE_COPY(std::pair(to_a_result, "DIAG_MASK_ZERO"), std::pair(to_a_cache, "SET_ROWS"),
                    std::pair(drawn_to_the_cpu, "ADD"), std::pair(copied_too_early, "NEG"));
  const Outcome outcome = in_child([make_node = make] {
    Shared shared;
    return shared.schedule(make_node(shared)).empty() &&
           shared.schedule(shared.ones()) == Values{1, 1, 1, 1};
  });
  CHECK(outcome.status == 0);
  CHECK(outcome.said(op));
}

TEST_CASE("another backend's write is refused, though the plugin's own nodes have not changed") {
  const Outcome outcome = in_child([] {
    Shared shared;
    ggml_tensor* ours = shared.weight({2, 2, 2, 2});
    ggml_tensor* theirs = shared.local_weight({1});
    std::array backends{shared.backend(), ggml_backend_cpu_init()};
    ggml_backend_sched_t scheduler = ggml_backend_sched_new(
        backends.data(), nullptr, backends.size(), GGML_DEFAULT_GRAPH_SIZE, false, true);
    ggml_context* c = ggml_init({1 << 20, nullptr, true});
    const auto compute = [&](auto add) {
      ggml_reset(c);  // so that both graphs' tensors have the same addresses
      ggml_backend_sched_reset(scheduler);
      ggml_cgraph* graph = ggml_new_graph(c);
      ggml_build_forward_expand(graph, add(c, ggml_scale(c, ours, 0.5), theirs));
      return ggml_backend_sched_graph_compute(scheduler, graph);
    };
    return compute(ggml_add) == GGML_STATUS_SUCCESS &&
           compute(ggml_add_inplace) == GGML_STATUS_FAILED;
  });
  CHECK(outcome.status == 0);
  CHECK(outcome.said("ADD"));
}

}  // namespace
}  // namespace gpud::test
