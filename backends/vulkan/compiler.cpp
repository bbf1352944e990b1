#include "backends/vulkan/compiler.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <spirv-tools/optimizer.hpp>

#include "protocol/error.hpp"

namespace gpud::core::vulkan {
namespace {

/// Unrolls loops and turns arrays into registers. Without that, matmul runs 18 times slower on
/// NVIDIA's driver.
std::vector<uint32_t> optimise(const std::vector<uint32_t>& code, spv_target_env environment) {
  spvtools::Optimizer optimizer(environment);
  std::string findings;
  optimizer.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&,
                                   const char* message) { findings += message; });
  optimizer.RegisterPerformancePasses();
  std::vector<uint32_t> optimised;
  if (!optimizer.Run(code.data(), code.size(), &optimised)) {
    fail(ErrorKind::internal, "spirv-opt rejected a kernel: ", findings);
  }
  return optimised;
}

}  // namespace

std::vector<uint32_t> compile_glsl(const std::string& source, bool needs_1_3) {
  [[maybe_unused]] static const bool initialised = glslang::InitializeProcess();

  glslang::TShader shader(EShLangCompute);
  const char* characters = source.c_str();
  shader.setStrings(&characters, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan,
                      needs_1_3 ? glslang::EShTargetVulkan_1_3 : glslang::EShTargetVulkan_1_1);
  shader.setEnvTarget(glslang::EShTargetSpv,
                      needs_1_3 ? glslang::EShTargetSpv_1_6 : glslang::EShTargetSpv_1_3);

  const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  glslang::TProgram program;
  program.addShader(&shader);
  if (!shader.parse(GetDefaultResources(), 450, false, rules) || !program.link(rules)) {
    fail(ErrorKind::internal, "glslang rejected a kernel: ", shader.getInfoLog(),
         program.getInfoLog());
  }

  std::vector<uint32_t> code;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), code);
  return optimise(code, needs_1_3 ? SPV_ENV_VULKAN_1_3 : SPV_ENV_VULKAN_1_1);
}

}  // namespace gpud::core::vulkan
