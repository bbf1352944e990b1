// What travels, and when the plugin waits.

#include <bit>
#include <numeric>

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
    const bool has_moved = position > 0;
    const bool has_settled = grows ? token >= 3 : token % 4 > 0;
    if (has_settled) CHECK(proxy.carried() - before < (has_moved ? 2000 : 800));
  }
}

TEST_CASE_METHOD(Proxied, "an input that comes again is not sent, though graphs overwrite it") {
  constexpr size_t length = 200'000;
  ggml_tensor* input = ggml_new_tensor_1d(c, GGML_TYPE_F32, length);
  ggml_set_input(input);
  ggml_tensor* result = ggml_neg_inplace(c, input);
  ggml_cgraph* graph = graphs.plan({result});
  std::mt19937 random(1);
  // There are more rounds than the device's store has room for.
  for (int round = 0; round < 12; ++round) {
    Values values(length), expected(length);
    std::ranges::generate(values, [&] { return std::normal_distribution<float>()(random); });
    for (int time = 0; time < 5; ++time) {
      if (time == 4) values.back() += 1;
      std::ranges::transform(values, expected.begin(), std::negate());
      const size_t before = proxy.carried();
      ggml_backend_tensor_set(input, values.data(), 0, ggml_nbytes(input));
      REQUIRE(graphs.compute(graph) == GGML_STATUS_SUCCESS);
      CHECK((read(result) == expected));
      const size_t sent = proxy.carried() - before - ggml_nbytes(result);
      CHECK((sent < 2000) == (time == 3));
    }
  }
}

TEST_CASE_METHOD(Proxied, "a walk down the columns of a cache reads what is there now") {
  constexpr size_t rows = 6, columns = 20, matrices = 2;
  Values values(rows * columns * matrices);
  std::iota(values.begin(), values.end(), 0);
  ggml_tensor* cache = graphs.filled(GGML_TYPE_F32, {rows, columns, matrices}, values);
  for (size_t row = 0; row < rows * matrices; ++row) {
    if (row == 9) {
      std::ranges::reverse(values);
      ggml_backend_tensor_set(cache, values.data(), 0, ggml_nbytes(cache));
    }
    for (const auto& [first, count] : {std::pair(2, 3), {9, 3}, {19, 1}}) {
      Values part(count);
      const size_t start = row * columns + first;
      ggml_backend_tensor_get(cache, part.data(), start * sizeof(float), count * sizeof(float));
      CHECK(part == Values(&values[start], &values[start] + count));
    }
  }
}

TEST_CASE_METHOD(Proxied, "rows that only look like a walk for a while bring little else") {
  constexpr size_t features = 64, cells = 4096, row_size = features * sizeof(float);
  ggml_tensor* cache = graphs.floats({features, cells});
  Values row(features);
  ggml_backend_tensor_get(cache, row.data(), 0, row_size);
  const size_t before = proxy.carried();
  for (size_t cell = 2; cell < 200; cell += 2)
    ggml_backend_tensor_get(cache, row.data(), cell * row_size, row_size);
  CHECK(proxy.carried() - before < 5 * 100 * row_size);
}

TEST_CASE("a graph that is changed in place is translated again") {
  Graphs graphs;
  ggml_context* c = graphs.context();
  ggml_tensor* x = graphs.floats({8});
  ggml_tensor* result = ggml_scale(c, x, 2);
  ggml_cgraph* graph = graphs.plan({result});
  const auto error = [&] {
    REQUIRE(graphs.compute(graph) == GGML_STATUS_SUCCESS);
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
    graphs.move(x, Values(8, 5));
  }
  CHECK(error() == 0);
}

TEST_CASE("a result that a later part of the graph needs is stored") {
  Graphs graphs;
  ggml_context* c = graphs.context();
  const int cut = GENERATE(range(0, 4));
  ggml_tensor* residual = ggml_scale(c, graphs.weight({1, 2}), 3);
  ggml_tensor* chain = ggml_reshape_2d(c, residual, 2, 1);
  for (int i = 0; i < 4; ++i)
    chain = i == cut ? ggml_mul(c, chain, graphs.local_weight({2})) : ggml_scale(c, chain, 2);
  CHECK(graphs.schedule(ggml_add(c, chain, residual)) == Values{51, 102});
}

TEST_CASE("a graph that is longer than a program may be runs once, in parts") {
  Graphs graphs;
  ggml_context* c = graphs.context();
  ggml_tensor* state = ggml_add_inplace(c, graphs.floats({1, 2, 1024}), graphs.vector({1}));
  ggml_tensor* rows = graphs.floats({1, 1, 1024});
  ggml_tensor* indices = graphs.indices({1, 1024}, std::vector<int64_t>(1024, 1));
  std::vector results{state};
  for (int i = 0; i < 40; ++i)  // each makes 1,024 ops, with a target of its own for each
    results.push_back(ggml_set_rows(c, graphs.floats({1, 2, 1024}), rows, indices));
  CHECK(graphs.compare(results) == 0);
  CHECK(graphs.error_of(state->view_src) == 0);
}

TEST_CASE_METHOD(Proxied, "asking whether a node can be computed sends nothing") {
  ggml_tensor* x = graphs.floats({8, 1, 2});
  const ggml_tensor* node = ggml_rope(c, x, graphs.indices({2}, {0, 1}), 8, 0);
  const auto traffic_of_reading = [&] {
    const size_t before = proxy.carried();
    read(x);
    return proxy.carried() - before;
  };
  read(x);
  const size_t usual = traffic_of_reading();
  const size_t before = proxy.carried();
  CHECK(graphs.accepts(node));
  read(x);
  CHECK(proxy.carried() - before < usual + 64);
}

TEST_CASE_METHOD(Proxied, "a result comes with the work only while the program reads it") {
  const int64_t length = GENERATE(1 << 16, (1 << 19) + 1);
  ggml_tensor* x = graphs.floats({length});
  ggml_tensor* y = ggml_neg(c, x);
  ggml_cgraph* graph = graphs.plan({y});
  const auto fetches = [&] {
    const size_t before = proxy.carried();
    graphs.compute(graph);
    ggml_backend_synchronize(graphs.backend());
    return proxy.carried() - before >= ggml_nbytes(y);
  };
  read(x);  // so that its upload has passed
  CHECK(!fetches());
  read(y);
  ggml_backend_tensor_set(x, Values{5}.data(), 0, sizeof(float));
  const bool is_small = ggml_nbytes(y) <= 2 << 20;
  CHECK(fetches() == is_small);
  CHECK(read(y)[0] == -5);
  CHECK(fetches() == is_small);
  CHECK(!fetches());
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
    ggml_backend_synchronize(graphs.backend());
    return proxy.carried() - before;
  };
  ggml_backend_tensor_set(x, Values{1, 2}.data(), 0, 8);
  CHECK(traffic_of_waiting() == 0);
  graphs.compute(graphs.plan({ggml_neg(c, x)}));
  CHECK(traffic_of_waiting() > 0);
}

TEST_CASE_METHOD(Proxied, "rows that are read one by one come together, and never go stale") {
  ggml_tensor* x = graphs.floats({100, 3});
  ggml_tensor* y = ggml_neg(c, x);
  graphs.compare({y});
  const Values values = read(x);
  float value = 0;
  ggml_backend_tensor_get(y, &value, 0, 4);
  const size_t before = proxy.carried();
  ggml_backend_tensor_get(y, &value, 800, 4);
  CHECK(value == -values[200]);
  CHECK(proxy.carried() == before);
  ggml_backend_tensor_memset(y, 0, 800, 4);
  ggml_backend_tensor_get(y, &value, 800, 4);
  CHECK(value == 0);
}

TEST_CASE_METHOD(Proxied, "a read that does not wait touches its target only in synchronize") {
  ggml_tensor* x = graphs.floats({4});
  float kept = 9;
  float dropped = 9;
  ggml_backend_t freed = ggml_backend_dev_init(graphs.device, nullptr);
  ggml_backend_tensor_get_async(freed, x, &dropped, 0, 4);
  graphs.compare({ggml_neg(c, x)});
  ggml_backend_free(freed);
  ggml_backend_tensor_get_async(graphs.backend(), x, &kept, 0, 4);
  ggml_backend_synchronize(graphs.backend());
  CHECK(dropped == 9);
  CHECK(kept == read(x)[0]);
}

}  // namespace
}  // namespace gpud::test
