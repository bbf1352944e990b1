#include "backends/cuda/compiler.hpp"

#include <nvrtc.h>

#include <array>
#include <vector>

#include "backends/cuda/api.hpp"
#include "protocol/error.hpp"

namespace gpud::core::cuda {
namespace {

void check_nvrtc(nvrtcResult status) {
  if (status != NVRTC_SUCCESS) fail(ErrorKind::internal, "NVRTC: ", nvrtcGetErrorString(status));
}

void destroy_program(nvrtcProgram program) {
  nvrtcDestroyProgram(&program);
}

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
  const int card = 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                   attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  int count = 0;
  check_nvrtc(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> supported(count);  // ascending
  check_nvrtc(nvrtcGetSupportedArchs(supported.data()));
  for (const int architecture : supported) {
    if (architecture <= card) architecture_ = architecture;
  }
  if (architecture_ == 0) {
    fail(ErrorKind::unsupported, "the card is sm_", card, ", and CUDA ", CUDA_VERSION / 1000,
         " compiles for sm_", supported.at(0),
         " and later; build gpud with an older toolkit, or use the card through OpenCL or Vulkan");
  }
  emits_machine_code_ = architecture_ == card;
}

std::string Compiler::compile(const std::string& source, bool is_card_specific) const {
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const Owned<nvrtcProgram, destroy_program> owner(program);

  const std::string architecture =
      text("--gpu-architecture=", emits_machine_code_ ? "sm_" : "compute_", architecture_,
           is_card_specific ? "a" : "");
  // Contracting one op's product into the next one's sum would make fusion change results.
  const std::array options{architecture.c_str(), "--fmad=false"};
  if (nvrtcCompileProgram(program, options.size(), options.data()) != NVRTC_SUCCESS) {
    fail(ErrorKind::internal, "NVRTC rejected a kernel: ",
         output_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog));
  }
  return emits_machine_code_ ? output_of(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
                             : output_of(program, nvrtcGetPTXSize, nvrtcGetPTX);
}

}  // namespace gpud::core::cuda
