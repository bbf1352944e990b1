#include "dry_runs.hpp"

#include "nodes.hpp"

namespace gpud::ggml {
namespace {

constexpr size_t most_verdicts = 4096;

/// All that the translation of a lone node may depend on, apart from where its tensors lie.
void describe(const ggml_tensor* node, std::string& bytes) {
  const auto add = [&](const auto& field) {
    bytes.append(reinterpret_cast<const char*>(&field), sizeof field);
  };
  const auto add_tensor = [&](const ggml_tensor* tensor) {
    const auto misalignment = tensor->view_offs % api().block_size(tensor->type);
    add(std::array<int32_t, 3>{tensor->type, tensor->flags, static_cast<int32_t>(misalignment)});
    add(tensor->ne);
    add(tensor->nb);
  };
  bytes.clear();
  add(node->op);
  add(node->op_params);
  add_tensor(node);
  for (size_t i = 0; i < std::size(node->src); ++i) {
    if (!node->src[i]) continue;
    bytes += static_cast<char>(i);
    add_tensor(node->src[i]);
  }
}

}  // namespace

DryRuns::DryRuns(Session session)
    : session_(std::move(session)), stand_in_(session_.zeros(DType::u8, {256})) {}

bool DryRuns::pass(const ggml_tensor* node) {
  if (is_idle(node)) return true;
  describe(node, description_);
  if (const auto known = verdicts_.find(description_); known != verdicts_.end())
    return known->second;
  if (verdicts_.size() == most_verdicts) verdicts_.clear();
  return verdicts_[description_] = try_translating(node);
}

bool DryRuns::try_translating(const ggml_tensor* node) {
  if (gpud_record_begin(session_.get(), nullptr, 0, nullptr) != GPUD_OK) return false;
  bool passes = true;
  try {
    Tensors tensors(*this, TensorMap<bool>(), 1);
    translate_node(tensors, node);
  } catch (const std::exception&) {
    passes = false;
  }
  gpud_record_end(session_.get(), nullptr);
  return passes;
}

Tensor DryRuns::view(const ggml_tensor* /*tensor*/, const Placement& placement) {
  return stand_in_.as_strided(placement.dtype, 0, placement.shape, Shape(placement.shape.size()));
}

Tensor DryRuns::table(const std::vector<float>& values) {
  return stand_in_.as_strided(DType::f32, 0, {static_cast<int64_t>(values.size())}, {0});
}

// A view of the stand-in overlaps itself, so the library would refuse it as a target.
void DryRuns::write(const Tensor& /*target*/, const char* op, const std::vector<Tensor>& inputs,
                    const std::vector<Attribute>& attributes) {
  infer(op, inputs, attributes);
}

}  // namespace gpud::ggml
