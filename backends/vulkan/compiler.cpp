#include "backends/vulkan/compiler.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <spirv-tools/optimizer.hpp>

namespace gpud::core::vulkan {
namespace {

template <class Register>
Spirv transformed(const Spirv& code, bool needs_1_3, const Register& register_passes) {
  spvtools::Optimizer optimizer(needs_1_3 ? SPV_ENV_VULKAN_1_3 : SPV_ENV_VULKAN_1_1);
  std::string findings;
  optimizer.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&,
                                   const char* message) { findings += message; });
  register_passes(optimizer);
  Spirv result;
  if (!optimizer.Run(code.data(), code.size(), &result)) {
    fail(ErrorKind::internal, "spirv-opt rejected a kernel: ", findings);
  }
  return result;
}

}  // namespace

Spirv optimise(const Spirv& code, bool needs_1_3) {
  return transformed(code, needs_1_3, [](auto& passes) { passes.RegisterPerformancePasses(); });
}

Spirv with_plain_constants(const Spirv& code) {
  return transformed(code, false, [](spvtools::Optimizer& passes) {
    passes.RegisterPass(spvtools::CreateFreezeSpecConstantValuePass());
    passes.RegisterPass(spvtools::CreateFoldSpecConstantOpAndCompositePass());
  });
}

Spirv compile_glsl(const std::string& source, bool needs_1_3) {
  std::string log;
  const Spirv code = translate_glsl({"kernel", source}, needs_1_3, log);
  if (code.empty()) fail(ErrorKind::internal, "glslang rejected a kernel: ", log);
  return optimise(code, needs_1_3);
}

Spirv translate_glsl(const SourceFile& file, bool needs_1_3, std::string& log) {
  [[maybe_unused]] static const bool initialised = glslang::InitializeProcess();

  glslang::TShader shader(EShLangCompute);
  const char* characters = file.source.c_str();
  const char* name = file.name.c_str();
  shader.setStringsWithLengthsAndNames(&characters, nullptr, &name, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan,
                      needs_1_3 ? glslang::EShTargetVulkan_1_3 : glslang::EShTargetVulkan_1_1);
  shader.setEnvTarget(glslang::EShTargetSpv,
                      needs_1_3 ? glslang::EShTargetSpv_1_6 : glslang::EShTargetSpv_1_3);

  const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  glslang::TProgram program;
  program.addShader(&shader);
  const bool is_valid =
      shader.parse(GetDefaultResources(), 450, false, rules) && program.link(rules);
  log = text(shader.getInfoLog(), program.getInfoLog());

  Spirv code;
  if (is_valid) glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), code);
  return code;
}

std::string disassemble(const Spirv& code) {
  std::string listing;
  const uint32_t style =
      SPV_BINARY_TO_TEXT_OPTION_INDENT | SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES;
  if (!spvtools::SpirvTools(SPV_ENV_VULKAN_1_3).Disassemble(code, &listing, style)) {
    fail(ErrorKind::internal, "SPIRV-Tools cannot read what glslang wrote");
  }
  return listing;
}

}  // namespace gpud::core::vulkan
