#include "backends/cuda/compiler.hpp"

#include <nvrtc.h>

#include <array>
#include <vector>

#include "backends/common/kernel_device.hpp"
#include "backends/common/user_source.hpp"
#include "backends/cuda/api.hpp"
#include "backends/interface/remedy.hpp"

namespace gpud::core::cuda {
namespace {

void check_nvrtc(nvrtcResult status) {
  if (status == NVRTC_SUCCESS) return;
  fail(status == NVRTC_ERROR_OUT_OF_MEMORY ? ErrorKind::out_of_memory : ErrorKind::internal,
       "NVRTC: ", nvrtcGetErrorString(status));
}

void destroy_program(nvrtcProgram program) {
  nvrtcDestroyProgram(&program);
}

Owned<nvrtcProgram, destroy_program> program_of(const std::string& source, const char* name) {
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, source.c_str(), name, 0, nullptr, nullptr));
  return Owned<nvrtcProgram, destroy_program>(program);
}

/// Such a kernel uses what later cards lack.
bool is_card_specific(const kernels::Variant& variant) {
  return variant.tile.engine == kernels::Engine::wgmma;
}

/// Contracting one op's product into the next one's sum would make fusion change results.
constexpr const char* without_contraction = "--fmad=false";

/// For such as cuda_fp16.h.
constexpr const char* with_toolkit_headers = "--include-path=" GPUD_CUDA_HEADERS;

template <class GetSize, class Get>
std::string output_of(nvrtcProgram program, GetSize get_size, Get get) {
  size_t size = 0;
  check_nvrtc(get_size(program, &size));
  std::string output(size, '\0');
  check_nvrtc(get(program, output.data()));
  return output;
}

}  // namespace

Compiler::Compiler(CUdevice device) {
  const int card = architecture_of(device);
  int count = 0;
  check_nvrtc(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> supported(count);  // ascending
  check_nvrtc(nvrtcGetSupportedArchs(supported.data()));
  for (const int architecture : supported) {
    if (architecture <= card) architecture_ = architecture;
  }
  if (architecture_ == 0) {
    throw SetupError(text("the card is sm_", card, ", and CUDA ", CUDA_VERSION / 1000,
                          " compiles for sm_", supported.at(0),
                          " and later; build gpud with an older toolkit, or use the card through "
                          "OpenCL or Vulkan"),
                     remedy::rebuild_with_cuda);
  }
  emits_machine_code_ = architecture_ == card;
}

std::string Compiler::architecture_option(bool is_specific) const {
  return text("--gpu-architecture=", emits_machine_code_ ? "sm_" : "compute_", architecture_,
              is_specific ? "a" : "");
}

Build Compiler::inspect(const SourceFile& file, const kernels::Variant* variant) const {
  const auto owner = program_of(file.source, file.name.c_str());
  const std::string architecture = architecture_option(variant && is_card_specific(*variant));
  std::vector options{architecture.c_str(), "--ptxas-options=-v"};
  options.push_back(variant ? without_contraction : with_toolkit_headers);
  Build build{.format = "ptx"};
  build.succeeded = nvrtcCompileProgram(owner.get(), static_cast<int>(options.size()),
                                        options.data()) == NVRTC_SUCCESS;
  build.log = output_of(owner.get(), nvrtcGetProgramLogSize, nvrtcGetProgramLog);
  build.registers = registers_in(build.log);
  if (build.succeeded) build.code = output_of(owner.get(), nvrtcGetPTXSize, nvrtcGetPTX);
  return build;
}

Compiler::Output Compiler::compile_user(const SourceFile& file) const {
  const auto owner = program_of(file.source, file.name.c_str());
  nvrtcProgram program = owner.get();
  const std::string architecture = architecture_option(false);
  const std::array options{architecture.c_str(), with_toolkit_headers};
  const nvrtcResult status = nvrtcCompileProgram(program, options.size(), options.data());
  if (status == NVRTC_ERROR_OUT_OF_MEMORY) check_nvrtc(status);
  Output output{.log = output_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog)};
  if (status != NVRTC_SUCCESS) reject_source(file, kernels::Api::cuda, output.log);
  output.ptx = output_of(program, nvrtcGetPTXSize, nvrtcGetPTX);
  output.image =
      emits_machine_code_ ? output_of(program, nvrtcGetCUBINSize, nvrtcGetCUBIN) : output.ptx;
  return output;
}

std::string Compiler::compile(const std::string& source, const kernels::Variant& variant) const {
  const auto owner = program_of(source, "kernel.cu");
  nvrtcProgram program = owner.get();
  const std::string architecture = architecture_option(is_card_specific(variant));
  const std::array options{architecture.c_str(), without_contraction};
  const nvrtcResult status = nvrtcCompileProgram(program, options.size(), options.data());
  if (status == NVRTC_ERROR_OUT_OF_MEMORY) check_nvrtc(status);
  if (status != NVRTC_SUCCESS) {
    fail(ErrorKind::internal, "NVRTC rejected a kernel: ",
         output_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog));
  }
  return emits_machine_code_ ? output_of(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
                             : output_of(program, nvrtcGetPTXSize, nvrtcGetPTX);
}

}  // namespace gpud::core::cuda
