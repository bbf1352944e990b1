// What ggml loads. Only this file includes ggml's private headers, whose layouts differ between
// releases, so it fills their structures by name.

#include <dlfcn.h>
#include <ggml-backend-impl.h>
#include <ggml-impl.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "remote.hpp"

namespace gpud::ggml {
namespace {

constexpr const char* device_name = "GPUD0";

/// ggml does arithmetic on tensors' addresses, and never follows those of a buffer that is not the
/// host's.
constexpr uintptr_t alignment = 256;

// Never destroyed, since a program may free its buffers while it exits.
Remote* remote = nullptr;
ggml_backend_reg registry{};
ggml_backend_device device{};
ggml_backend_buffer_type buffer_type{};

ggml_backend_buffer_t allocate_buffer(ggml_backend_buffer_type_t type, size_t size) {
  ggml_backend_buffer_i calls{};
  calls.free_buffer = [](auto buffer) { remote->detach(buffer); };
  calls.get_base = [](auto) { return reinterpret_cast<void*>(alignment); };  // NOLINT(*-int-to-ptr)
  calls.memset_tensor = [](auto, auto... rest) { remote->fill(rest...); };
  calls.set_tensor = [](auto, auto... rest) { remote->set(rest...); };
  calls.get_tensor = [](auto, auto... rest) { remote->get(rest...); };
  calls.cpy_tensor = [](auto, auto... rest) { return remote->copy(rest...); };
  calls.clear = [](auto... all) { remote->clear(all...); };
  ggml_backend_buffer_t buffer = ggml_backend_buffer_init(type, calls, nullptr, size);
  if (remote->attach(buffer)) return buffer;
  ggml_backend_buffer_free(buffer);
  return nullptr;
}

/// Later releases mark the nodes of a graph's branches that are taken.
template <class Flags = ggml_tensor_flag>
constexpr auto compute_flag(int /*preferred*/) -> decltype(Flags::GGML_TENSOR_FLAG_COMPUTE, 0) {
  return Flags::GGML_TENSOR_FLAG_COMPUTE;
}
constexpr int compute_flag(...) {
  return 0;
}

ggml_status compute(ggml_backend_t /*backend*/, ggml_cgraph* graph) {
  std::vector<GraphNode> nodes;
  for (int i = 0; i < graph->n_nodes; ++i) {
    if ((graph->nodes[i]->flags & compute_flag(0)) != compute_flag(0)) continue;
    const bool is_counted = graph->use_counts && graph->visited_hash_set.size > 0;
    nodes.push_back({graph->nodes[i], is_counted ? ggml_node_get_use_count(graph, i) : 0});
  }
  return remote->compute(nodes);
}

ggml_backend_t make_backend(ggml_backend_dev_t owner, const char* /*parameters*/) {
  static ggml_guid guid{'g',  'p',  'u',  'd',  0x9c, 0x41, 0x07, 0xe2,
                        0x5b, 0x18, 0xa6, 0x73, 0xd0, 0x2f, 0x84, 0xb9};
  auto* backend = new ggml_backend{};
  backend->guid = &guid;
  backend->device = owner;
  ggml_backend_i& calls = backend->iface;
  calls.get_name = [](auto) { return device_name; };
  calls.free = [](auto freed) {
    remote->forget_reads(freed);
    delete freed;
  };
  calls.set_tensor_async = [](auto, auto... rest) { remote->set(rest...); };
  calls.get_tensor_async = [](auto... all) { remote->get_later(all...); };
  calls.synchronize = [](auto waiting) { remote->synchronize(waiting); };
  calls.graph_compute = compute;
  return backend;
}

void describe(ggml_backend_dev_t /*device*/, ggml_backend_dev_props* properties) {
  *properties = {};
  properties->name = device_name;
  properties->description = remote->description().c_str();
  properties->type = GGML_BACKEND_DEVICE_TYPE_GPU;
  properties->caps.async = true;
  device.iface.get_memory(&device, &properties->memory_free, &properties->memory_total);
}

size_t clipped(uint64_t bytes) {
  return static_cast<size_t>(std::min<uint64_t>(bytes, SIZE_MAX));
}

void fill_tables() {
  buffer_type.device = &device;
  buffer_type.iface.get_name = [](auto) { return device_name; };
  buffer_type.iface.alloc_buffer = allocate_buffer;
  buffer_type.iface.get_alignment = [](auto) { return size_t{alignment}; };
  buffer_type.iface.get_max_size = [](auto) { return clipped(remote->device().max_allocation); };

  device.reg = &registry;
  device.iface.get_name = [](auto) { return device_name; };
  device.iface.get_description = [](auto) { return remote->description().c_str(); };
  device.iface.get_memory = [](auto, size_t* free, size_t* total) {
    *free = clipped(remote->free_memory());
    *total = clipped(remote->device().memory);
  };
  device.iface.get_type = [](auto) { return GGML_BACKEND_DEVICE_TYPE_GPU; };
  device.iface.get_props = describe;
  device.iface.init_backend = make_backend;
  device.iface.get_buffer_type = [](auto) { return &buffer_type; };
  device.iface.supports_op = [](auto, auto node) { return remote->supports(node); };
  device.iface.supports_buft = [](auto, auto type) { return type == &buffer_type; };

  registry.api_version = GGML_BACKEND_API_VERSION;
  registry.iface.get_name = [](auto) { return "GPUD"; };
  registry.iface.get_device_count = [](auto) { return size_t{1}; };
  registry.iface.get_device = [](auto, auto) { return &device; };
}

/// The last field of a structure moves when any before it changes, so these are compared with what
/// the running ggml says of its own objects.
bool has_our_layouts() {
  alignas(64) std::array<char, 64> bytes{};
  const std::shared_ptr<ggml_backend_buffer> buffer(
      ggml_backend_cpu_buffer_from_ptr(bytes.data(), bytes.size()), ggml_backend_buffer_free);
  if (buffer->buft != ggml_backend_buffer_get_type(buffer.get()) || buffer->size != bytes.size() ||
      std::string_view(ggml_op_name(GGML_OP_GLU)) != "GLU")
    return false;
  // It is in a library that the plugin does not otherwise need.
  const auto device_by_type = reinterpret_cast<decltype(&ggml_backend_dev_by_type)>(
      dlsym(RTLD_DEFAULT, "ggml_backend_dev_by_type"));
  ggml_backend_dev_t cpu = device_by_type ? device_by_type(GGML_BACKEND_DEVICE_TYPE_CPU) : nullptr;
  if (!cpu) return true;
  const std::shared_ptr<ggml_backend> backend(ggml_backend_dev_init(cpu, nullptr),
                                              ggml_backend_free);
  return cpu->reg == ggml_backend_dev_backend_reg(cpu) && backend->device == cpu;
}

void require_our_ggml() {
  const std::string running = ggml_version();
  if (running == GPUD_GGML_VERSION && has_our_layouts()) return;
  throw std::runtime_error(
      "the plugin was built for " + std::string(running == GPUD_GGML_VERSION ? "another " : "") +
      "ggml " GPUD_GGML_VERSION ", and this program has " + running + " (" + ggml_commit() +
      "); build it again with -DGPUD_GGML_SOURCE=<this program's ggml folder>");
}

}  // namespace
}  // namespace gpud::ggml

extern "C" __attribute__((visibility("default"))) ggml_backend_reg_t ggml_backend_init() {
  using namespace gpud::ggml;
  try {
    if (remote) return &registry;
    require_our_ggml();
    const char* wanted = std::getenv("GPUD_DEVICE");
    remote = new Remote(gpud::Server(), wanted && *wanted != '\0' ? wanted : "auto");
    std::atexit([] { remote->close(); });
    fill_tables();
    return &registry;
  } catch (const std::exception& exception) {
    std::fprintf(stderr, "gpud: not offloading: %s\n", exception.what());
    return nullptr;
  }
}
