#include "provider.hpp"

#include <cstdlib>

#include "base/os/environment.hpp"
#include "base/os/offload_log.hpp"
#include "partition.hpp"
#include "read_model.hpp"
#include "runner.hpp"
#include "translation.hpp"

namespace gpud::onnx {
namespace {

Remote::Options options_in(const OrtSessionOptions* session) {
  constexpr std::string_view prefix = "ep.gpudexecutionprovider.";
  const std::unique_ptr<OrtKeyValuePairs, void (*)(OrtKeyValuePairs*)> entries(
      ask<OrtKeyValuePairs*>(ort->GetSessionOptionsConfigEntries, session),
      ort->ReleaseKeyValuePairs);
  const char* const* keys = nullptr;
  const char* const* values = nullptr;
  size_t count = 0;
  ort->GetKeyValuePairs(entries.get(), &keys, &values, &count);

  Remote::Options options;
  if (std::string device = core::environment_variable("GPUD_DEVICE"); !device.empty())
    options.device = std::move(device);
  for (size_t i = 0; i < count; ++i) {
    if (std::string_view(keys[i]).rfind(prefix, 0) != 0) continue;
    const std::string name = keys[i] + prefix.size();
    if (name == "server") {
      options.server = values[i];
    } else if (name == "device") {
      options.device = values[i];
    } else if (name == "reconnect_seconds") {
      char* end = nullptr;
      options.patience = std::chrono::duration<double>(std::strtod(values[i], &end));
      if (end == values[i] || *end != '\0' || !(options.patience.count() >= 0))
        refuse("reconnect_seconds must be a number from 0 up");
    } else {
      refuse("there is no option " + name + ", only server, device and reconnect_seconds");
    }
  }
  return options;
}

/// An If that merges two decoders cannot go whole, since only its branches read the model's inputs.
/// By the time that it is offered it is too late for them, so they are known by their looks: many
/// weights, and keys and values besides a result.
bool looks_like_a_decoder(const Model& branch, size_t output_count) {
  constexpr int64_t many_weights = 1 << 16;
  int64_t weights = 0;
  for (const Declaration& value : branch.values)
    weights += value.is_weight ? count_of(value.shape) : 0;
  return weights >= many_weights && output_count >= 3;
}

template <class Test>
bool holds_a_node(const Node& node, const Test& test) {
  return std::any_of(node.attributes.begin(), node.attributes.end(), [&](const auto& attribute) {
    const auto& graph = attribute.second.graph;
    return graph && std::any_of(graph->nodes.begin(), graph->nodes.end(), test);
  });
}

/// Whether it stands for nodes that have been taken already.
bool is_a_part(const Node& node) {
  return node.domain == provider_name;
}

bool has_a_part_within(const Node& node) {
  return is_a_part(node) || holds_a_node(node, has_a_part_within);
}

/// The nodes that one group became.
struct Part : OrtNodeComputeInfo {
  Part(std::shared_ptr<Remote> remote, Model model)
      : OrtNodeComputeInfo{api_version}, runner(std::move(remote), std::move(model)) {
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
      *state = nullptr;
      return nullptr;
    };
    Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
      return guard([&] { static_cast<Part*>(self)->compute(context); });
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  }

  void compute(OrtKernelContext* context) {
    std::vector<HostTensor> inputs;
    inputs.reserve(runner.input_count());
    for (size_t i = 0; i < runner.input_count(); ++i)
      inputs.push_back(
          host_tensor_of(ask<const OrtValue*>(ort->KernelContext_GetInput, context, i)).value());
    runner.run(inputs, [&](size_t output, const Shape& shape) {
      auto* value =
          ask<OrtValue*>(ort->KernelContext_GetOutput, context, output, shape.data(), shape.size());
      return ask<void*>(ort->GetTensorMutableData, value);
    });
  }

  Runner runner;
};

}  // namespace

Provider::Provider(const OrtSessionOptions* options, const OrtLogger* logger)
    : OrtEp{api_version}, logger_(logger), remote_(std::make_shared<Remote>(options_in(options))) {
  GetName = [](const OrtEp*) noexcept { return provider_name; };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* claims) noexcept {
    return guard([&] { static_cast<Provider*>(self)->claim_nodes(graph, claims); });
  };
  Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** parts, OrtNode**) noexcept {
    return guard([&] { static_cast<Provider*>(self)->compile(graphs, fused, count, parts); });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** parts, size_t count) noexcept {
    for (size_t i = 0; i < count; ++i) delete static_cast<Part*>(parts[i]);
  };
  // Not sooner, since ONNX Runtime offers a declined op again as the ops that define it.
  OnRunStart = [](OrtEp* self, const OrtRunOptions*) noexcept {
    auto* provider = static_cast<Provider*>(self);
    return guard(
        [&] { std::call_once(provider->has_told_, &Provider::tell_what_stayed, provider); });
  };
}

void Provider::claim_nodes(const OrtGraph* graph, OrtEpGraphSupportInfo* claims) {
  // A node is taken with its graphs, which are offered before it, and must stay as they are.
  const bool is_inner = belongs_to_a_node(graph);
  if (is_inner && !is_branch(graph)) return;
  const std::vector<const OrtNode*> nodes = nodes_of(graph);
  const Model outline = read_outline(nodes);
  const std::vector<std::string> outputs = output_names_of(graph);
  if (is_inner && !looks_like_a_decoder(outline, outputs.size())) return;
  Declined& declined = declined_[{is_inner, ask<const char*>(ort->Graph_GetName, graph), outputs}];
  declined.clear();
  // Older releases number the parts of each offer from 0, and then find that their names clash.
  const bool would_clash = ort_release < 25 && has_parts_;
  std::vector<bool> is_taken;
  for (size_t at = 0; at < nodes.size(); ++at) {
    const Node& node = outline.main.nodes[at];
    const char* owner = ask<const char*>(ort->Node_GetEpName, nodes[at]);
    const bool is_free = (owner == nullptr || *owner == '\0') && !holds_a_node(node, is_a_part);
    std::string reason = is_free ? objection_to(outline, node, remote_->device()) : "";
    if (is_free && holds_a_node(node, has_a_part_within))
      reason = "it holds a branch that is offloaded by itself";
    if (is_free && reason.empty() && would_clash)
      reason = "it was offered late, which takes ONNX Runtime 1.25";
    is_taken.push_back(is_free && reason.empty());
    if (!reason.empty()) ++declined[{node.op, reason}];
  }
  std::vector<std::vector<size_t>> groups = partition(outline, is_taken);
  while (const std::optional<size_t> at = find_starved(outline, groups)) {
    is_taken[*at] = false;
    ++declined[{outline.main.nodes[*at].op, "only its graphs read one of its inputs"}];
    groups = partition(outline, is_taken);
  }
  const bool drops_weights = true;  // the Runner has its own copy
  const OrtNodeFusionOptions options{api_version, drops_weights};
  for (const std::vector<size_t>& group : groups) {
    std::vector<const OrtNode*> members;
    members.reserve(group.size());
    for (const size_t at : group) members.push_back(nodes[at]);
    check(ort->GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(claims, members.data(), members.size(),
                                                             &options));
  }
}

void Provider::compile(const OrtGraph** graphs, const OrtNode** fused, size_t count,
                       OrtNodeComputeInfo** parts) {
  std::vector<std::unique_ptr<Part>> made;
  made.reserve(count);
  for (size_t i = 0; i < count; ++i)
    made.push_back(std::make_unique<Part>(remote_, read_model(graphs[i], fused[i])));
  for (size_t i = 0; i < count; ++i) parts[i] = made[i].release();
  has_parts_ = true;
}

void Provider::tell_what_stayed() {
  if (has_parts_) core::add_to_offload_log("offloaded");
  Declined all;
  for (const auto& [graph, declined] : declined_) {
    for (const auto& [cause, count] : declined) all[cause] += count;
  }
  std::string list;
  for (const auto& [cause, count] : all) {
    list += (list.empty() ? "" : "; ") + std::to_string(count) + ' ' + cause.first + " (" +
            cause.second + ')';
    core::add_to_offload_log("op " + cause.first);
  }
  if (list.empty()) return;
  const std::string message = "gpud: these nodes run on this machine: " + list;
  check(ort->Logger_LogMessage(logger_, ORT_LOGGING_LEVEL_WARNING, message.c_str(),
                               ORT_TSTR("gpud"), 0, provider_name));
}

}  // namespace gpud::onnx
