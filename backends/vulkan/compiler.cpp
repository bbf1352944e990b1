#include "backends/vulkan/compiler.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include "protocol/error.hpp"

namespace gpud::core::vulkan {

std::vector<uint32_t> compile_glsl(const std::string& source) {
  [[maybe_unused]] static const bool initialised = glslang::InitializeProcess();

  glslang::TShader shader(EShLangCompute);
  const char* characters = source.c_str();
  shader.setStrings(&characters, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_1);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_3);

  const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  glslang::TProgram program;
  program.addShader(&shader);
  if (!shader.parse(GetDefaultResources(), 450, false, rules) || !program.link(rules)) {
    fail(ErrorKind::internal, "glslang rejected a kernel: ", shader.getInfoLog(),
         program.getInfoLog());
  }

  std::vector<uint32_t> code;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), code);
  return code;
}

}  // namespace gpud::core::vulkan
