// What travels, when the plugin waits, and what it does when that fails.

#include <bit>
#include <cmath>
#include <csignal>

#include "faults/proxy.hpp"
#include "ggml/graphs.hpp"
#include "support/errors.hpp"

namespace gpud::test {
namespace {

struct Proxied {
  Proxy proxy{tested_daemon().port()};
  Graphs graphs{proxy.address()};
  ggml_context* c = graphs.context();
};

TEST_CASE_METHOD(Proxied, "a decoder whose cache grows sends only what moves") {
  constexpr int64_t width = 32;
  constexpr int layers = 4;
  ggml_tensor* weight = graphs.tensor(GGML_TYPE_F16, {width, width});
  ggml_tensor* cache = graphs.tensor(GGML_TYPE_F16, {width, 64, layers});
  ggml_tensor* first = graphs.floats({width});
  const bool grows = GENERATE(true, false);
  for (int token = 0; token < 12; ++token) {
    const int position = grows ? token : token / 4;
    std::vector<ggml_tensor*> results;
    ggml_tensor* x = first;
    for (int layer = 0; layer < layers; ++layer) {
      for (int i = 0; i < 8; ++i)
        x = ggml_rms_norm(c, ggml_add(c, ggml_mul_mat(c, weight, x), x), 1);
      const size_t start = layer * cache->nb[2];
      results.push_back(
          ggml_cpy(c, x, ggml_view_1d(c, cache, width, start + position * cache->nb[1])));
      ggml_tensor* seen = ggml_view_2d(c, cache, width, position + 1, cache->nb[1], start);
      x = ggml_reshape_1d(c, ggml_flash_attn_ext(c, x, seen, seen, nullptr, 0.2F, 0, 0), width);
    }
    results.push_back(x);
    const size_t before = proxy.carried();
    CHECK(graphs.compare(results) < 2e-2);
    CAPTURE(grows, token);
    if (grows ? token >= 3 : token % 4 > 0) CHECK(proxy.carried() - before < (grows ? 2000 : 800));
  }
}

TEST_CASE("a graph that is changed in place is translated again") {
  Graphs graphs;
  ggml_context* c = graphs.context();
  ggml_tensor* x = graphs.floats({8});
  ggml_tensor* result = ggml_scale(c, x, 2);
  ggml_cgraph* graph = graphs.plan({result});
  const auto error = [&] {
    REQUIRE(graphs.remote.compute(Graphs::nodes_of(graph)) == GGML_STATUS_SUCCESS);
    graphs.compute_locally(graph);
    return graphs.error_of(result);
  };
  CHECK(error() == 0);
  CHECK(error() == 0);

  SECTION("a parameter") {
    result->op_params[0] = std::bit_cast<int32_t>(4.0F);
  }
  SECTION("where a source lies") {
    const ggml_tensor* other = graphs.floats({8});
    x->buffer = other->buffer;
    x->data = other->data;
  }
  SECTION("a new buffer at an old one's address") {
    graphs.remote.detach(x->buffer);
    graphs.floats({8});  // takes the memory that was freed
    REQUIRE(graphs.remote.attach(x->buffer));
    *static_cast<float*>(x->data) = 5;
    graphs.remote.set(x, x->data, 0, ggml_nbytes(x));
  }
  CHECK(error() == 0);
}

TEST_CASE("a result that a later part of the graph needs is stored") {
  Graphs graphs;
  ggml_context* c = graphs.context();
  ggml_tensor* residual = ggml_sin(c, graphs.floats({9}));
  ggml_tensor* chain = ggml_exp(c, ggml_cos(c, ggml_cos(c, ggml_reshape_2d(c, residual, 9, 1))));
  ggml_tensor* total = ggml_add(c, chain, residual);
  ggml_cgraph* graph = graphs.plan({total});
  const int cut = GENERATE(range(1, 6));
  CHECK(graphs.remote.compute(Graphs::nodes_of(graph, 0, cut)) == GGML_STATUS_SUCCESS);
  CHECK(graphs.remote.compute(Graphs::nodes_of(graph, cut)) == GGML_STATUS_SUCCESS);
  graphs.compute_locally(graph);
  CHECK(graphs.error_of(total) < 1e-5);
}

TEST_CASE("a second start sends no weight") {
  for (const bool is_first : {true, false}) {
    Proxied start;
    ggml_tensor* weight = start.graphs.floats({1001, 300});
    CHECK(start.graphs.compare({ggml_mul_mat(start.c, weight, start.graphs.floats({1001}))}) <
          1e-5);
    CHECK((start.proxy.carried() > ggml_nbytes(weight) / 100) == is_first);
  }
}

TEST_CASE_METHOD(Proxied, "synchronize waits for computation, and not for uploads") {
  ggml_tensor* x = graphs.floats({4});
  const auto traffic_of_waiting = [&] {
    size_t before = 0;  // once all that was sent has passed
    while (std::exchange(before, proxy.carried()) != proxy.carried())
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    graphs.remote.synchronize(nullptr);
    return proxy.carried() - before;
  };
  graphs.remote.set(x, x->data, 0, 8);
  CHECK(traffic_of_waiting() == 0);
  graphs.remote.compute(Graphs::nodes_of(graphs.plan({ggml_neg(c, x)})));
  CHECK(traffic_of_waiting() > 0);
}

TEST_CASE_METHOD(Proxied, "rows that are read one by one come together, and never go stale") {
  ggml_tensor* x = graphs.floats({100, 3});
  ggml_tensor* y = ggml_neg(c, x);
  graphs.compare({y});
  float value = 0;
  graphs.remote.get(y, &value, 0, 4);
  const size_t before = proxy.carried();
  graphs.remote.get(y, &value, 800, 4);
  CHECK(value == static_cast<float*>(y->data)[200]);
  CHECK(proxy.carried() == before);
  graphs.remote.fill(y, 0, 800, 4);
  graphs.remote.get(y, &value, 800, 4);
  CHECK(value == 0);
}

TEST_CASE_METHOD(Proxied, "a read that does not wait touches its target only in synchronize") {
  ggml_tensor* x = graphs.floats({4});
  float kept = 9;
  float dropped = 9;
  graphs.remote.get_later(nullptr, x, &dropped, 0, 4);
  graphs.compare({ggml_neg(c, x)});
  graphs.remote.forget_reads(nullptr);
  graphs.remote.get_later(nullptr, x, &kept, 0, 4);
  graphs.remote.synchronize(nullptr);
  CHECK(dropped == 9);
  CHECK(kept == static_cast<float*>(x->data)[0]);
}

TEST_CASE("a buffer that does not fit is refused at once, and the rest goes on") {
  const Daemon daemon({"--backends=cpu", "--max-memory=8"});
  Graphs graphs(daemon.address(), "cpu:0");
  const std::shared_ptr<ggml_backend_buffer> large(
      ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), 5 << 20),
      ggml_backend_buffer_free);
  CHECK(!graphs.remote.attach(large.get()));
  CHECK(graphs.compare({ggml_neg(graphs.context(), graphs.floats({4}))}) == 0);
}

TEST_CASE("a lost daemon gives NaN and a failed status") {
  const Daemon daemon;
  Graphs graphs(daemon.address(), "cpu:0");
  ggml_tensor* y = ggml_neg(graphs.context(), graphs.floats({4}));
  const auto nodes = Graphs::nodes_of(graphs.plan({y}));
  kill(daemon.worker("cpu:0"), SIGKILL);
  graphs.remote.compute(nodes);
  std::array<float, 2> values{};
  graphs.remote.get_later(nullptr, y, values.data(), 0, 4);
  graphs.remote.synchronize(nullptr);
  graphs.remote.get(y, &values[1], 0, 4);
  CHECK(std::ranges::all_of(values, [](float value) { return std::isnan(value); }));
  for (int i = 0; i < 2; ++i) CHECK(graphs.remote.compute(nodes) == GGML_STATUS_FAILED);
}

}  // namespace
}  // namespace gpud::test
