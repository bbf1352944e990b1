#include "ggml/graphs.hpp"

#include <dlfcn.h>
#include <ggml-cpu.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstring>
#include <fstream>
#include <numeric>
#include <span>

namespace gpud::test {
namespace {

std::string tested_backend() {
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

ggml_cgraph* graph_of(ggml_context* context, const std::vector<ggml_tensor*>& results) {
  ggml_cgraph* graph = ggml_new_graph(context);
  for (ggml_tensor* result : results) ggml_build_forward_expand(graph, result);
  return graph;
}

ggml_backend_t backend_of(ggml_backend_dev_t device) {
  if (!device) throw std::runtime_error("the plugin did not load");
  return ggml_backend_dev_init(device, nullptr);
}

}  // namespace

std::string tested_device() {
  return tested_backend() + ":0";
}

const Daemon& tested_daemon() {
  static const Daemon daemon({"--backends=" + tested_backend(), "--tuning-time=0"});
  return daemon;
}

ggml_backend_dev_t load_plugin(const std::string& address, const std::string& device) {
  static int count = 0;
  const std::filesystem::path copy =
      tested_daemon().folder() / (std::to_string(getpid()) + '-' + std::to_string(++count) + ".so");
  // In a bundle, the plugin would look for the library beside itself.
  dlopen((prefix() / "lib/libgpud.so.0").c_str(), RTLD_NOW);
  std::filesystem::copy_file(prefix() / "lib/libggml-gpud.so", copy);
  setenv("GPUD_SERVER", address.c_str(), 1);
  setenv("GPUD_DEVICE", device.c_str(), 1);
  ggml_backend_reg_t registry = ggml_backend_load(copy.c_str());
  return registry ? ggml_backend_reg_dev_get(registry, 0) : nullptr;
}

Outcome in_child(const std::function<bool()>& body) {
  const std::filesystem::path errors = tested_daemon().folder() / "errors.txt";
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGSEGV, SIG_DFL);  // not Catch2's, which would go on with the tests
    std::signal(SIGABRT, SIG_DFL);
    alarm(120);
    const auto run = [&]() noexcept { return std::freopen(errors.c_str(), "w", stderr) && body(); };
    const bool holds = run();
    std::fflush(stderr);
    _exit(holds ? 0 : 2);
  }
  int status = 0;
  waitpid(child, &status, 0);
  std::ifstream file(errors);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          {std::istreambuf_iterator<char>(file), {}}};
}

Values read(const ggml_tensor* tensor) {
  std::vector<char> bytes(ggml_nbytes(tensor));
  ggml_backend_tensor_get(tensor, bytes.data(), 0, bytes.size());
  return values_in(tensor, bytes.data());
}

Graphs::Graphs(const std::string& address, const std::string& device_id)
    : device(load_plugin(address, device_id)),
      context_(ggml_init({64 << 20, nullptr, true}), ggml_free),
      backend_(backend_of(device), ggml_backend_free),
      cpu_(ggml_backend_cpu_init(), ggml_backend_free),
      allocator_(ggml_gallocr_new(ggml_backend_dev_buffer_type(device)), ggml_gallocr_free) {
  ggml_backend_cpu_set_n_threads(cpu_.get(), 1);
  // An arena that never has to grow, and so stays one buffer.
  plan({ggml_neg(context(), ggml_new_tensor_1d(context(), GGML_TYPE_F32, 1 << 20))});
}

ggml_tensor* Graphs::share(ggml_tensor* tensor, const void* bytes) {
  const size_t size = ggml_nbytes(tensor);
  ggml_backend_buffer_t buffer = ggml_backend_alloc_buffer(backend(), size);
  buffers_[tensor].reset(buffer, ggml_backend_buffer_free);
  ggml_backend_tensor_alloc(buffer, tensor, ggml_backend_buffer_get_base(buffer));
  ggml_backend_tensor_set(tensor, bytes, 0, size);
  std::memcpy(local_data_of(tensor), bytes, size);
  return tensor;
}

char* Graphs::local_data_of(const ggml_tensor* tensor) {
  std::vector<char>& memory = local_memory_[tensor->buffer];
  memory.resize(ggml_backend_buffer_get_size(tensor->buffer));
  return memory.data() + (static_cast<char*>(tensor->data) -
                          static_cast<char*>(ggml_backend_buffer_get_base(tensor->buffer)));
}

ggml_tensor* Graphs::tensor(ggml_type type, const std::vector<int64_t>& extents) {
  Values values(std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies()));
  for (float& value : values) value = std::uniform_real_distribution(-1.0F, 1.0F)(random_);
  return filled(type, extents, values);
}

ggml_tensor* Graphs::filled(ggml_type type, const std::vector<int64_t>& extents,
                            const Values& values) {
  ggml_tensor* made =
      ggml_new_tensor(context(), type, static_cast<int>(extents.size()), extents.data());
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

ggml_tensor* Graphs::weight(const Values& values) {
  ggml_tensor* made = vector(values);
  ggml_backend_buffer_set_usage(made->buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
  return made;
}

ggml_tensor* Graphs::local_weight(const Values& values) {
  ggml_tensor* made = ggml_new_tensor_1d(context(), GGML_TYPE_F32, std::ssize(values));
  ggml_backend_buffer_t buffer = ggml_backend_alloc_buffer(cpu_.get(), ggml_nbytes(made));
  buffers_[made].reset(buffer, ggml_backend_buffer_free);
  ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
  ggml_backend_tensor_alloc(buffer, made, ggml_backend_buffer_get_base(buffer));
  ggml_backend_tensor_set(made, values.data(), 0, ggml_nbytes(made));
  return made;
}

void Graphs::move(ggml_tensor* tensor, const Values& values) {
  buffers_.erase(tensor);
  tensor->buffer = nullptr;
  tensor->data = nullptr;
  share(tensor, values.data());
}

ggml_cgraph* Graphs::plan(const std::vector<ggml_tensor*>& results) {
  ggml_cgraph* graph = graph_of(context(), results);
  if (!ggml_gallocr_reserve(allocator_.get(), graph) ||
      !ggml_gallocr_alloc_graph(allocator_.get(), graph))
    throw std::bad_alloc();
  return graph;
}

void Graphs::compute_locally(ggml_cgraph* graph) {
  std::map<ggml_tensor*, void*> addresses;
  for (ggml_tensor* node : std::span(ggml_graph_nodes(graph), ggml_graph_n_nodes(graph))) {
    addresses[node] = node->data;
    for (ggml_tensor* source : node->src) {
      if (source) addresses[source] = source->data;
    }
  }
  for (const auto& [tensor, address] : addresses) tensor->data = local_data_of(tensor);
  const ggml_status status = ggml_backend_graph_compute(cpu_.get(), graph);
  for (const auto& [tensor, address] : addresses) tensor->data = address;
  if (status != GGML_STATUS_SUCCESS) throw std::runtime_error("ggml's CPU failed");
}

double Graphs::compare(const std::vector<ggml_tensor*>& results) {
  ggml_cgraph* graph = graph_of(context(), results);
  for (const ggml_tensor* node : std::span(ggml_graph_nodes(graph), ggml_graph_n_nodes(graph))) {
    if (!accepts(node)) throw std::runtime_error(std::string("declined: ") + ggml_op_desc(node));
  }
  graph = plan(results);
  if (compute(graph) != GGML_STATUS_SUCCESS) throw std::runtime_error("compute failed");
  compute_locally(graph);
  return error_of(results.back()->view_src ? results.back()->view_src : results.back());
}

double Graphs::error_of(const ggml_tensor* tensor) {
  const Values actual = read(tensor);
  const Values expected = values_in(tensor, local_data_of(tensor));
  double difference = 0;
  double magnitude = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    difference += std::pow(actual[i] - expected[i], 2);
    magnitude += std::pow(expected[i], 2);
  }
  return std::sqrt(difference / magnitude);
}

Values Graphs::schedule(ggml_tensor* result) {
  std::array backends{backend(), cpu_.get()};
  const std::shared_ptr<ggml_backend_sched> scheduler(
      ggml_backend_sched_new(backends.data(), nullptr, backends.size(), GGML_DEFAULT_GRAPH_SIZE,
                             false, true),
      ggml_backend_sched_free);
  const ggml_status status =
      ggml_backend_sched_graph_compute(scheduler.get(), graph_of(context(), {result}));
  return status == GGML_STATUS_SUCCESS ? read(result) : Values{};
}

}  // namespace gpud::test
