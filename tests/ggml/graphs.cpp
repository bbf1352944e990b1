#include "ggml/graphs.hpp"

#include <ggml-cpu.h>

#include <cmath>
#include <cstring>
#include <map>
#include <span>

namespace gpud::test {
namespace {

std::string backend() {
  const char* chosen = std::getenv("GPUD_TEST_BACKEND");
  return chosen ? chosen : "cpu";
}

Values values_in(const ggml_tensor* tensor, const void* bytes) {
  Values values(ggml_nelements(tensor));
  if (tensor->type == GGML_TYPE_F32) {
    std::memcpy(values.data(), bytes, ggml_nbytes(tensor));
  } else {
    ggml_get_type_traits(tensor->type)->to_float(bytes, values.data(), std::ssize(values));
  }
  return values;
}

}  // namespace

std::string tested_device() {
  return backend() + ":0";
}

const Daemon& tested_daemon() {
  static const Daemon daemon({"--backends=" + backend(), "--tuning-time=0"});
  return daemon;
}

Graphs::Graphs(const std::string& address, const std::string& device)
    : context_(ggml_init({64 << 20, nullptr, true}), ggml_free),
      cpu_(ggml_backend_cpu_init(), ggml_backend_free),
      allocator_(ggml_gallocr_new(ggml_backend_cpu_buffer_type()), ggml_gallocr_free),
      remote(Server(address), device) {
  ggml_backend_cpu_set_n_threads(cpu_.get(), 1);
  // An arena that never has to grow, and so stays one buffer.
  ggml_tensor* large = ggml_new_tensor_1d(context(), GGML_TYPE_F32, 1 << 20);
  arena_ = ggml_graph_node(plan({ggml_neg(context(), large)}), 0)->buffer;
  if (!remote.attach(arena_)) throw std::runtime_error("no room for the arena");
}

ggml_tensor* Graphs::share(ggml_tensor* tensor, const void* bytes) {
  const size_t size = ggml_nbytes(tensor);
  ggml_backend_buffer_t buffer =
      buffers_.emplace_back(ggml_backend_alloc_buffer(cpu_.get(), size), ggml_backend_buffer_free)
          .get();
  ggml_backend_tensor_alloc(buffer, tensor, ggml_backend_buffer_get_base(buffer));
  ggml_backend_tensor_set(tensor, bytes, 0, size);
  remote.attach(buffer);
  remote.set(tensor, bytes, 0, size);
  return tensor;
}

ggml_tensor* Graphs::tensor(ggml_type type, const std::vector<int64_t>& extents) {
  ggml_tensor* made =
      ggml_new_tensor(context(), type, static_cast<int>(extents.size()), extents.data());
  Values values(ggml_nelements(made));
  for (float& value : values) value = std::uniform_real_distribution(-1.0F, 1.0F)(random_);
  std::vector<char> bytes(ggml_nbytes(made));
  ggml_quantize_chunk(type, values.data(), bytes.data(), 0, ggml_nrows(made), extents[0], nullptr);
  return share(made, bytes.data());
}

ggml_tensor* Graphs::indices(const std::vector<int64_t>& extents,
                             const std::vector<int64_t>& values, ggml_type type) {
  const std::vector<int32_t> narrow(values.begin(), values.end());
  return share(ggml_new_tensor(context(), type, static_cast<int>(extents.size()), extents.data()),
               type == GGML_TYPE_I64 ? static_cast<const void*>(values.data()) : narrow.data());
}

ggml_cgraph* Graphs::plan(const std::vector<ggml_tensor*>& results) {
  ggml_cgraph* graph = ggml_new_graph(context());
  for (ggml_tensor* result : results) ggml_build_forward_expand(graph, result);
  if (!ggml_gallocr_alloc_graph(allocator_.get(), graph)) throw std::bad_alloc();
  return graph;
}

std::vector<ggml::GraphNode> Graphs::nodes_of(ggml_cgraph* graph, int first, int end) {
  const std::span all(ggml_graph_nodes(graph), ggml_graph_n_nodes(graph));
  std::map<const ggml_tensor*, int> uses;
  for (const ggml_tensor* node : all) {
    for (const ggml_tensor* source : node->src) ++uses[source];
  }
  std::vector<ggml::GraphNode> nodes;
  for (int i = first; i < std::min<int64_t>(end, std::ssize(all)); ++i)
    nodes.push_back({all[i], uses[all[i]]});
  return nodes;
}

void Graphs::compute_locally(ggml_cgraph* graph) const {
  if (ggml_backend_graph_compute(cpu_.get(), graph) != GGML_STATUS_SUCCESS)
    throw std::runtime_error("ggml's CPU failed");
}

double Graphs::compare(const std::vector<ggml_tensor*>& results) {
  ggml_cgraph* graph = plan(results);
  const std::vector<ggml::GraphNode> nodes = nodes_of(graph);
  for (const ggml::GraphNode& node : nodes) {
    if (!remote.supports(node.tensor))
      throw std::runtime_error(std::string("not supported: ") + ggml_op_desc(node.tensor));
  }
  if (remote.compute(nodes) != GGML_STATUS_SUCCESS) throw std::runtime_error("compute failed");
  compute_locally(graph);
  return error_of(results.back()->view_src ? results.back()->view_src : results.back());
}

double Graphs::error_of(const ggml_tensor* tensor) {
  std::vector<char> bytes(ggml_nbytes(tensor));
  remote.get(tensor, bytes.data(), 0, bytes.size());
  const Values actual = values_in(tensor, bytes.data());
  const Values expected = values_in(tensor, tensor->data);
  double difference = 0;
  double magnitude = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    difference += std::pow(actual[i] - expected[i], 2);
    magnitude += std::pow(expected[i], 2);
  }
  return std::sqrt(difference / magnitude);
}

}  // namespace gpud::test
