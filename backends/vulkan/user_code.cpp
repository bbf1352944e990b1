#include "backends/vulkan/user_code.hpp"

#include <filesystem>

#include "backends/common/user_source.hpp"
#include "backends/vulkan/spirv_index.hpp"

namespace gpud::core::vulkan {
namespace {

using namespace spirv;

/// What a submission has for each launch's parameters.
constexpr uint32_t max_scalar_bytes = 1024;

/// Of a number's type, or of the numbers that arrays, matrices and vectors are made of.
std::optional<DType> dtype_in(const SpirvIndex& index, uint32_t type) {
  const auto [opcode, operands] = index.declaration_of(type);
  if (opcode == type_vector || opcode == type_matrix || opcode == type_array ||
      opcode == type_runtime_array)
    return dtype_in(index, operands[1]);
  if (opcode == type_int) return find_dtype(text(operands[2] != 0 ? 'i' : 'u', operands[1]));
  // A further operand names an encoding that is not IEEE's.
  if (opcode == type_float && operands.size() == 2) return find_dtype(text('f', operands[1]));
  return std::nullopt;
}

/// At least so many. An array of no fixed length counts as one element.
uint64_t bytes_in(const SpirvIndex& index, uint32_t type) {
  const auto [opcode, operands] = index.declaration_of(type);
  if (opcode == type_int || opcode == type_float) return operands[1] / 8;
  if (opcode == type_vector || opcode == type_matrix)
    return operands[2] * bytes_in(index, operands[1]);
  if (opcode == type_struct) {
    uint64_t end = 0;
    for (uint32_t member = 0; member + 1 < operands.size(); ++member)
      end =
          std::max(end, index.number(type, offset, member) + bytes_in(index, operands[member + 1]));
    return end;
  }
  if (opcode != type_array && opcode != type_runtime_array) return 0;
  const auto length = index.declaration_of(opcode == type_array ? operands[2] : 0);
  const uint64_t others = length.opcode == constant ? length.operands[2] - 1 : 0;
  return others * index.number(type, array_stride) + bytes_in(index, operands[1]);
}

/// At least so many, for a type whose layout is the driver's choice.
double packed_bytes_in(const SpirvIndex& index, uint32_t type) {
  const auto [opcode, operands] = index.declaration_of(type);
  if (opcode == type_array) {
    const auto length = index.declaration_of(operands[2]);
    return (length.opcode == constant ? length.operands[2] : 1) *
           packed_bytes_in(index, operands[1]);
  }
  if (opcode == type_bool) return 4;
  if (opcode != type_struct) return static_cast<double>(bytes_in(index, type));
  double bytes = 0;
  for (const uint32_t member : operands.subspan(1)) bytes += packed_bytes_in(index, member);
  return bytes;
}

void check_local_memory(const Spirv& code, const std::string& name, uint32_t room) {
  constexpr uint32_t workgroup_storage = 4;
  Spirv words = with_plain_constants(code);
  const SpirvIndex index(words);
  double used = 0;
  for (const auto& [opcode, operands] : index.instructions()) {
    if (opcode == variable && operands[2] == workgroup_storage)
      used += packed_bytes_in(index, index.declaration_of(operands[0]).operands[2]);
  }
  if (used > room) {
    fail(ErrorKind::unsupported, name, " takes more local memory than the ", room,
         " bytes that the device has");
  }
}

/// A variable whose value comes from outside.
struct Block {
  uint32_t variable;
  uint32_t type;
  std::span<uint32_t> members;  // their types
};

class Rewriter {
 public:
  explicit Rewriter(VulkanCode& code) : code_(code), index_(code.spirv) {}

  void run() {
    for (const auto& [opcode, operands] : index_.instructions()) {
      if (opcode == variable) note_variable(operands[0], operands[1], operands[2]);
      if (opcode == execution_mode && operands[1] == local_size_mode)
        std::ranges::copy(operands.subspan(2), code_.signature.fixed_group.begin());
      if (opcode == spec_constant_composite &&
          index_.number(operands[1], built_in) == workgroup_size)
        open_group(operands.subspan(2));
    }
    for (uint32_t number = 1; const auto& [place, aliases] : buffers_)
      add_buffer(aliases, number++);
    if (scalars_) add_scalars(*scalars_);
  }

 private:
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(ErrorKind::unsupported, code_.signature.name, ": ", parts...);
  }

  void note_variable(uint32_t pointer, uint32_t id, uint32_t storage) {
    if (storage != push_constant_storage && !index_.decoration(id, binding)) return;
    const uint32_t type = index_.declaration_of(pointer).operands[2];
    const auto [opcode, operands] = index_.declaration_of(type);
    if (opcode != type_struct)
      refuse(index_.name_of(id), " is an image, a sampler or an array of blocks, not one buffer");
    const Block block{id, type, operands.subspan(1)};
    if (storage == buffer_storage) {
      buffers_[{index_.number(id, descriptor_set), index_.number(id, binding)}].push_back(block);
    } else if (std::exchange(scalars_, block)) {
      refuse("its scalars must all be in one push_constant or uniform block");
    }
  }

  void open_group(std::span<const uint32_t> extents) {
    for (size_t axis = 0; axis < grid_axes; ++axis) {
      if (!index_.decoration(extents[axis], spec_id)) continue;
      const uint32_t id = index_.number(extents[axis], spec_id);
      if (std::ranges::count(code_.group_spec_ids, id) > 0)
        refuse("each axis of its group needs a constant id of its own");
      code_.group_spec_ids[axis] = id;
      code_.signature.fixed_group[axis] = 0;
    }
  }

  /// Blocks that share a binding are views of one tensor.
  void add_buffer(const std::vector<Block>& aliases, uint32_t number) {
    const Block& first = aliases[0];
    KernelParameter parameter{
        KernelParameter::Kind::read, dtype_in(index_, first.members[0]), UINT64_MAX,
        first.members.size() == 1 ? index_.name_of(first.type, 0) : index_.name_of(first.type)};
    for (const Block& block : aliases) {
      for (uint32_t member = 0; member < block.members.size(); ++member) {
        if (dtype_in(index_, block.members[member]) != parameter.dtype) parameter.dtype.reset();
        if (!index_.decoration(block.type, non_writable, member) &&
            !index_.decoration(block.variable, non_writable))
          parameter.kind = KernelParameter::Kind::written;
      }
      parameter.least_bytes = std::min(parameter.least_bytes, bytes_in(index_, block.type));
      bind(block.variable, number);
    }
    code_.signature.parameters.push_back(std::move(parameter));
  }

  void add_scalars(const Block& block) {
    for (uint32_t member = 0; member < block.members.size(); ++member) {
      const std::string label = index_.name_of(block.type, member);
      const auto [opcode, operands] = index_.declaration_of(block.members[member]);
      const std::optional<DType> dtype = dtype_in(index_, block.members[member]);
      if (opcode > type_vector || !dtype || size_of(*dtype) < 4)
        refuse(label, " must be a number or a vector, of 32 or 64 bits each");
      const uint32_t lanes = opcode == type_vector ? operands[2] : 1;
      for (uint32_t lane = 0; lane < lanes; ++lane) {
        const uint64_t start = index_.number(block.type, offset, member) + lane * size_of(*dtype);
        if (start + sizeof(uint64_t) > max_scalar_bytes)
          refuse(label, " lies past the first ", max_scalar_bytes, " bytes of its block");
        code_.scalar_offsets.push_back(static_cast<uint32_t>(start));
        code_.signature.parameters.push_back(
            {.dtype = dtype, .name = lanes > 1 ? text(label, '.', "xyzw"[lane]) : label});
      }
    }
    if (index_.decoration(block.variable, binding)) {
      bind(block.variable, 0);
    } else {
      make_uniform(block.variable);
    }
  }

  void bind(uint32_t id, uint32_t number) const {
    index_.decoration(id, binding).value()[0] = number;
    if (const auto set = index_.decoration(id, descriptor_set)) set->front() = 0;
  }

  /// Push constants could not change in a recording. This ends the use of the index.
  void make_uniform(uint32_t id) {
    const uint32_t* first_decoration = nullptr;
    for (const auto& [opcode, operands] : index_.instructions()) {
      if (opcode == decorate && first_decoration == nullptr) first_decoration = operands.data() - 1;
      if (opcode != variable && opcode != type_pointer) continue;
      uint32_t& storage = operands[opcode == variable ? 2 : 1];
      if (storage == push_constant_storage) storage = uniform_storage;
    }
    constexpr uint32_t head = 4U << 16U | decorate;
    Spirv& words = code_.spirv;
    words.insert(words.begin() + (first_decoration - words.data()),
                 {head, id, descriptor_set, 0, head, id, binding, 0});
  }

  VulkanCode& code_;
  SpirvIndex index_;
  std::map<std::array<uint32_t, 2>, std::vector<Block>> buffers_;  // by set and binding
  std::optional<Block> scalars_;
};

void add_limits(const PhysicalDevice& device, VulkanCode& code) {
  KernelSignature& signature = code.signature;
  VkPhysicalDeviceProperties properties{};
  vkGetPhysicalDeviceProperties(device.handle, &properties);
  std::ranges::copy(properties.limits.maxComputeWorkGroupSize, signature.max_group.begin());
  std::ranges::copy(properties.limits.maxComputeWorkGroupCount, signature.max_groups.begin());
  signature.max_group_size = properties.limits.maxComputeWorkGroupInvocations;
  signature.max_tensor_bytes = device.limits.max_binding;
  code.local_memory = properties.limits.maxComputeSharedMemorySize;
  // A group that is left open may decide the arrays' lengths, so then for_group() checks them.
  if (code.group_spec_ids == decltype(code.group_spec_ids){})
    check_local_memory(code.spirv, signature.name, code.local_memory);
}

}  // namespace

Spirv VulkanCode::for_group(const Axes& group) const {
  Spirv changed = spirv;
  const SpirvIndex index(changed);
  for (const auto& [opcode, operands] : index.instructions()) {
    if (opcode != spec_constant || !index.decoration(operands[1], spec_id)) continue;
    for (size_t axis = 0; axis < grid_axes; ++axis) {
      if (group_spec_ids[axis] == index.number(operands[1], spec_id))
        operands[2] = static_cast<uint32_t>(group[axis]);
    }
  }
  const std::string name =
      text(signature.name, ", in groups of ", group[0] * group[1] * group[2], ",");
  check_local_memory(changed, name, local_memory);
  return changed;
}

// A shader's one kernel is always main, which would tell a profile's reader nothing.
std::shared_ptr<VulkanCode> compile_user_code(const PhysicalDevice& device, const SourceFile& file,
                                              const std::string& entry) {
  auto code = std::make_shared<VulkanCode>();
  code->spirv = translate_glsl(file, false, code->log);
  if (code->spirv.empty()) reject_source(file, kernels::Api::vulkan, code->log);
  code->signature.name = entry.empty() ? std::filesystem::path(file.name).stem().string() : entry;
  Rewriter(*code).run();
  code->spirv = optimise(code->spirv, false);
  add_limits(device, *code);
  return code;
}

}  // namespace gpud::core::vulkan
