#include "backends/vulkan/pipeline.hpp"

namespace gpud::core::vulkan {

ShaderInterface ShaderInterface::for_operands(size_t count, uint32_t subgroup_size) {
  ShaderInterface interface{.subgroup_size = subgroup_size};
  for (uint32_t i = 0; i <= count; ++i) {
    interface.bindings.push_back({i, descriptor_type(i), 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr});
  }
  return interface;
}

Pipeline::Pipeline(VkDevice device, std::span<const uint32_t> code,
                   const ShaderInterface& interface, std::string_view cached,
                   VkPipelineCreateFlags flags) {
  const auto& [bindings, pushed_bytes, subgroup_size] = interface;
  const char* doing = "building a pipeline";

  const VkPipelineCacheCreateInfo cache_info{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                             .initialDataSize = cached.size(),
                                             .pInitialData = cached.data()};
  cache = {device, vkCreatePipelineCache, cache_info, vkDestroyPipelineCache, doing};

  const VkDescriptorSetLayoutCreateInfo set_info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = static_cast<uint32_t>(bindings.size()),
      .pBindings = bindings.data()};
  set_layout = {device, vkCreateDescriptorSetLayout, set_info, vkDestroyDescriptorSetLayout, doing};

  const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, pushed_bytes};
  const VkPipelineLayoutCreateInfo layout_info{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
      .setLayoutCount = 1,
      .pSetLayouts = &set_layout.get(),
      .pushConstantRangeCount = pushed_bytes > 0 ? 1U : 0U,
      .pPushConstantRanges = &pushed};
  layout = {device, vkCreatePipelineLayout, layout_info, vkDestroyPipelineLayout, doing};

  const VkShaderModuleCreateInfo module_info{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                             .codeSize = code.size_bytes(),
                                             .pCode = code.data()};
  const Owned<VkShaderModule> module(device, vkCreateShaderModule, module_info,
                                     vkDestroyShaderModule, doing);

  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo size_info{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = subgroup_size};
  constexpr VkPipelineShaderStageCreateFlags full_subgroups =
      VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .flags = flags,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = subgroup_size > 1 ? &size_info : nullptr,
                .flags = subgroup_size > 1 ? full_subgroups : 0,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main"},
      .layout = layout.get()};
  const auto create = [this](VkDevice owner, auto... rest) {
    return vkCreateComputePipelines(owner, cache.get(), 1, rest...);
  };
  handle = {device, create, info, vkDestroyPipeline, doing};
}

std::string Pipeline::cached(VkDevice device) const {
  const char* doing = "saving a pipeline";
  size_t size = 0;
  check(vkGetPipelineCacheData(device, cache.get(), &size, nullptr), doing);
  std::string bytes(size, '\0');
  check(vkGetPipelineCacheData(device, cache.get(), &size, bytes.data()), doing);
  bytes.resize(size);
  return bytes;
}

}  // namespace gpud::core::vulkan
