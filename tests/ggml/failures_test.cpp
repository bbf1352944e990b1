// The plugin never makes up values.

#include <csignal>

#include "ggml/graphs.hpp"
#include "support/errors.hpp"

namespace gpud::test {
namespace {

constexpr size_t mebibyte = 1 << 20;

size_t free_memory_of(ggml_backend_dev_t device) {
  size_t free = 0;
  size_t total = 0;
  ggml_backend_dev_memory(device, &free, &total);
  return free;
}

TEST_CASE("a buffer that does not fit is refused at once, and the rest goes on") {
  const Daemon daemon({"--backends=cpu", "--max-memory=8"});
  Graphs graphs(daemon.address(), "cpu:0");
  CHECK(ggml_backend_alloc_buffer(graphs.backend(), 5 * mebibyte) == nullptr);
  CHECK(graphs.compare({ggml_neg(graphs.context(), graphs.floats({4}))}) == 0);
}

TEST_CASE("a graph still has room when all the memory that ggml was told of is taken") {
  const Daemon daemon({"--backends=cpu", "--max-memory=64"});
  Graphs graphs(daemon.address(), "cpu:0");
  ggml_context* c = graphs.context();
  ggml_tensor* weight = graphs.tensor(GGML_TYPE_Q4_0, {1024, 1024});
  ggml_tensor* x = graphs.floats({1024, 256});
  const size_t free = free_memory_of(graphs.device);
  CHECK(free > 16 * mebibyte);
  const std::shared_ptr<ggml_backend_buffer> rest(ggml_backend_alloc_buffer(graphs.backend(), free),
                                                  ggml_backend_buffer_free);
  REQUIRE(rest);
  CHECK(free_memory_of(graphs.device) < free / 2);
  CHECK(graphs.compare({ggml_mul_mat(c, weight, ggml_mul_mat(c, weight, x))}) < 2e-2);
}

/// It needs 3 MiB of the daemon for the product in its middle, beside ggml's own buffer of 4.
ggml_tensor* hungry_result(Graphs& graphs) {
  ggml_context* c = graphs.context();
  ggml_tensor* wide = ggml_mul_mat(c, graphs.floats({8, 1024}), graphs.floats({8, 768}));
  return ggml_neg(c, ggml_mul_mat(c, graphs.floats({1024, 2}), wide));
}

TEST_CASE("a graph that cannot have its memory fails at once, and the next one works") {
  const Daemon daemon({"--backends=cpu", "--max-memory=6"});
  const Outcome outcome = in_child([&] {
    Graphs graphs(daemon.address(), "cpu:0");
    ggml_tensor* state = graphs.vector({1, 2});
    const auto computes_twice = [&](ggml_cgraph* graph, ggml_status wanted) {
      const bool holds = graphs.compute(graph) == wanted && graphs.compute(graph) == wanted;
      ggml_backend_synchronize(graphs.backend());
      return holds;
    };
    ggml_tensor* doubled = ggml_scale_inplace(graphs.context(), state, 2);
    return computes_twice(graphs.plan({doubled, hungry_result(graphs)}),
                          GGML_STATUS_ALLOC_FAILED) &&
           read(state) == Values{1, 2} &&
           computes_twice(graphs.plan({doubled}), GGML_STATUS_SUCCESS) &&
           read(state) == Values{4, 8};
  });
  CAPTURE(outcome.errors);
  CHECK(outcome.status == 0);
  CHECK(outcome.said("--max-memory"));
}

TEST_CASE("a buffer may have the memory that was reserved for a graph") {
  const Daemon daemon({"--backends=cpu", "--max-memory=10"});
  Graphs graphs(daemon.address(), "cpu:0");
  ggml_tensor* result = hungry_result(graphs);
  REQUIRE(graphs.compare({result}) < 1e-5);
  ggml_backend_buffer_t buffer = ggml_backend_alloc_buffer(graphs.backend(), 4 * mebibyte);
  CHECK(buffer != nullptr);
  ggml_backend_buffer_free(buffer);
  CHECK(graphs.compare({result}) < 1e-5);
}

using Ask = void (*)(Graphs&, ggml_tensor*);

void ask_at_once(Graphs& /*graphs*/, ggml_tensor* result) {
  read(result);
}

void ask_later(Graphs& graphs, ggml_tensor* result) {
  float value = 0;
  ggml_backend_tensor_get_async(graphs.backend(), result, &value, 0, sizeof value);
  ggml_backend_synchronize(graphs.backend());
}

TEST_CASE("a result that was lost ends the program, however it is asked for") {
  const Ask ask = GENERATE(&ask_at_once, &ask_later);
  const Daemon daemon({"--backends=cpu"});
  const Outcome outcome = in_child([&] {
    Graphs graphs(daemon.address(), "cpu:0");
    ggml_tensor* result = ggml_neg(graphs.context(), graphs.floats({4}));
    graphs.compute(graphs.plan({result}));
    ggml_backend_synchronize(graphs.backend());
    kill(daemon.worker("cpu:0"), SIGKILL);
    ask(graphs, result);
    return true;
  });
  CHECK(outcome.status == 1);
  CHECK(outcome.said("ending the program"));
}

TEST_CASE("a bad row index ends the program with a message, and gives no value") {
  const Ask ask = GENERATE(&ask_at_once, &ask_later);
  // The last has a low half that would be a good index.
  const auto [type, bad] =
      GENERATE(std::pair(GGML_TYPE_I32, int64_t{3}), std::pair(GGML_TYPE_I64, int64_t{3}),
               std::pair(GGML_TYPE_I64, (int64_t{1} << 32) + 1));
  const Outcome outcome = in_child([&, index_type = type, index = bad] {
    Graphs graphs;
    ggml_context* c = graphs.context();
    ggml_tensor* rows = graphs.floats({4, 3});
    ggml_tensor* indices = graphs.indices({1}, {1}, index_type);
    ggml_tensor* result = ggml_neg(c, index_type == GGML_TYPE_I32
                                          ? ggml_get_rows(c, rows, indices)
                                          : ggml_set_rows(c, rows, graphs.floats({4}), indices));
    ggml_cgraph* graph = graphs.plan({result});
    graphs.compute(graph);
    ask(graphs, result);
    std::fputs("the first result came\n", stderr);
    ggml_backend_tensor_set(indices, &index, 0, ggml_nbytes(indices));
    graphs.compute(graph);
    ask(graphs, result);
    return true;
  });
  CAPTURE(bad, outcome.errors);
  CHECK(outcome.status == 1);
  CHECK(outcome.said("the first result came"));
  CHECK(outcome.said("index"));
}

TEST_CASE("a program that is only tidying up does not miss a lost daemon") {
  const Daemon daemon;
  const Outcome outcome = in_child([&] {
    Graphs graphs(daemon.address(), "cpu:0");
    graphs.floats({1024});
    return kill(daemon.worker("cpu:0"), SIGKILL) == 0;
  });
  CHECK(outcome.status == 0);
}

}  // namespace
}  // namespace gpud::test
