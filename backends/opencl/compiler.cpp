#include "backends/opencl/compiler.hpp"

#include <iomanip>
#include <regex>

#include "backends/common/kernel_device.hpp"
#include "backends/common/user_source.hpp"

namespace gpud::core::opencl {
namespace {

/// Once its front end has optimised them, PoCL 5 gives wrong sums in kernels whose threads share a
/// row.
const char* own_options(const cl::Device& device) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  const bool is_pocl_5 = platform.getInfo<CL_PLATFORM_NAME>() == "Portable Computing Language" &&
                         device.getInfo<CL_DRIVER_VERSION>().starts_with("5.");
  return is_pocl_5 ? "-cl-std=CL1.1 -w -cl-opt-disable" : "-cl-std=CL1.1 -w";
}

/// NVIDIA's compiler has no option for sm_90a, which wgmma needs, but its loader takes PTX for it.
/// So those instructions pass through the compiler as comments; see HOPPER_ONLY in the prelude.
std::string with_hopper_instructions(const std::string& ptx) {
  return std::regex_replace(std::regex_replace(ptx, std::regex("//hopper "), ""),
                            std::regex("\\.target sm_90a?"), ".target sm_90a");
}

bool needs_hopper(const kernels::Variant& variant) {
  return variant.tile.engine == kernels::Engine::wgmma;
}

/// NVIDIA's compiler ignores `#line`, and counts that line too.
std::string with_own_places(const std::string& log, const std::string& file_name) {
  constexpr std::string_view unnamed = "<kernel>:";
  std::string mended;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    char* rest = nullptr;
    const long number =
        line.starts_with(unnamed) ? std::strtol(&line[unnamed.size()], &rest, 10) : 0;
    mended += (number > 1 ? text(file_name, ':', number - 1, rest) : line) + '\n';
  }
  return mended;
}

}  // namespace

cl::Program Compiler::compile(const std::string& source, const kernels::Variant& variant) const {
  cl::Program program = built(from_source(source), variant);
  if (!needs_hopper(variant)) return program;
  return restore(with_hopper_instructions(image_of(program)), variant);
}

cl::Program Compiler::restore(const std::string& image, const kernels::Variant& variant) const {
  return built(from_image(image), variant);
}

bool Compiler::bounds_registers(const kernels::Variant& variant) const {
  return variant.groups_per_core > 0 && is_nvidia(device_);
}

std::string Compiler::options_for(const kernels::Variant& variant) const {
  if (!bounds_registers(variant)) return own_options(device_);
  const auto threads = static_cast<cl_uint>(variant.groups_per_core * variant.group_size);
  return text(own_options(device_), " -cl-nv-maxrregcount=",
              device_.getInfo<CL_DEVICE_REGISTERS_PER_BLOCK_NV>() / threads);
}

cl::Program Compiler::compile_user(const SourceFile& file, const std::string& options,
                                   std::string& log) const {
  cl::Program program = from_file(file);
  const cl_int status = program.build({device_}, options.c_str());
  if (is_out_of_memory(status)) check(status, "building a kernel");
  log = with_own_places(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_), file.name);
  if (status != CL_SUCCESS) reject_source(file, kernels::Api::opencl, log);
  return program;
}

Build Compiler::inspect(const SourceFile& file, const kernels::Variant* variant) const {
  cl::Program program = from_file(file);
  if (variant && needs_hopper(*variant)) {
    program = from_image(with_hopper_instructions(image_of(built(program, *variant))));
  }
  const bool gives_ptx = is_nvidia(device_);
  const std::string options =
      text(variant ? options_for(*variant) : "", gives_ptx ? " -cl-nv-verbose" : "");
  Build build{.format = gives_ptx ? "ptx" : "binary"};
  build.succeeded = program.build({device_}, options.c_str()) == CL_SUCCESS;
  build.log = with_own_places(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_), file.name);
  build.registers = registers_in(build.log);
  if (build.succeeded) build.code = image_of(program);
  return build;
}

std::string Compiler::image_of(const cl::Program& program) {
  const auto binaries = program.getInfo<CL_PROGRAM_BINARIES>();
  return binaries.empty() ? "" : std::string(binaries[0].begin(), binaries[0].end());
}

cl::Program Compiler::from_source(const std::string& source) const {
  cl_int status = CL_SUCCESS;
  cl::Program program(context_, source, false, &status);
  check(status, "creating a program");
  return program;
}

// OpenCL takes no file name, so the source gives it.
cl::Program Compiler::from_file(const SourceFile& file) const {
  return from_source(text("#line 1 ", std::quoted(file.name), '\n', file.source));
}

cl::Program Compiler::from_image(const std::string& image) const {
  cl_int status = CL_SUCCESS;
  const cl::Program::Binaries binaries{std::vector<unsigned char>(image.begin(), image.end())};
  cl::Program program(context_, {device_}, binaries, nullptr, &status);
  check(status, "loading a program");
  return program;
}

cl::Program Compiler::built(const cl::Program& program, const kernels::Variant& variant) const {
  const cl_int status = program.build({device_}, options_for(variant).c_str());
  if (is_out_of_memory(status)) check(status, "building a kernel");
  if (status != CL_SUCCESS) {
    fail(ErrorKind::internal, "the OpenCL driver rejected a kernel: ",
         program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
  }
  return program;
}

}  // namespace gpud::core::opencl
