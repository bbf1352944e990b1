#include <CLI/CLI.hpp>

#include <algorithm>

#include "commands.hpp"
#include "operands.hpp"
#include "terminal.hpp"

namespace gpuctl {
namespace {

constexpr int usage_error = 2;

/// An unset shell variable must not pass for a default.
CLI::Validator not_empty() {
  return {[](const std::string& value) { return value.empty() ? "it is empty" : ""; }, ""};
}

void add_dtype_option(CLI::App& command, const std::string& name,
                      std::optional<gpud::DType>& target, const std::string& description,
                      const std::vector<gpud::DType>& choices = gpud::all_dtypes()) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const gpud::DType dtype : choices) names.emplace_back(gpud::name_of(dtype));
  const auto choose = [&target](const std::string& chosen) {
    for (const gpud::DType dtype : gpud::all_dtypes()) {
      if (chosen == gpud::name_of(dtype)) target = dtype;
    }
  };
  command.add_option_function<std::string>(name, choose, description)->check(CLI::IsMember(names));
}

bool is_flag(const std::string& attribute) {
  return attribute == "keepdims" || attribute == "include_initial" || attribute == "largest" ||
         attribute == "interleaved" || attribute == "is_causal" || attribute == "align_corners";
}

CLI::Option* add_attribute_option(CLI::App& run, const std::string& name, bool is_real,
                                  std::vector<gpud::Attribute>& attributes) {
  std::string option = "--" + name;
  std::replace(option.begin(), option.end(), '_', '-');
  const auto add = [&attributes, name](const auto& value) { attributes.emplace_back(name, value); };
  if (is_real) return run.add_option_function<double>(option, add)->check(not_empty());
  if (is_flag(name)) {
    return run.add_flag(option, "Alone, or with =true or =false")
        ->check(CLI::IsMember({"true", "false", "1", "0"}))
        ->each([add](const std::string& value) { add(value == "true" || value == "1"); });
  }
  return run.add_option_function<gpud::Shape>(option, add)
      ->type_name("INT[,INT...]")
      ->delimiter(',')
      ->check(not_empty())
      ->allow_extra_args(false);
}

void add_run_options(CLI::App& run, RunOptions& options) {
  std::vector<std::string> ops;
  while (const char* name = gpud_op_name(ops.size())) ops.emplace_back(name);
  run.add_option("op", options.op, "One of: " + join(ops, ", "))->required();
  run.add_option("inputs", options.inputs,
                 "Files saved by numpy.save, or scalars: 2, -0.5, inf, true")
      ->required();
  run.add_option("-o,--output", options.output,
                 "Where to save the result; else its start is printed")
      ->type_name("FILE")
      ->check(not_empty());
  run.add_option("-d,--device", options.device, "cuda:N, opencl:N, vulkan:N, cpu:0 or auto")
      ->capture_default_str();
  add_dtype_option(run, "--dtype", options.dtype, "Convert the inputs before sending them");
  add_dtype_option(run, "--result-dtype", options.result_dtype,
                   "The dtype attribute of astype, sum, prod, cumulative_sum, matmul, full, arange "
                   "and concat");
  add_dtype_option(run, "--send-as", options.send_as,
                   "Round f32 inputs to half the bytes on the way, and still compute in f32",
                   {gpud::DType::f16, gpud::DType::bf16});
  int is_real = 0;
  for (size_t index = 0; const char* name = gpud_attribute_name(index, &is_real); ++index) {
    if (name == std::string("dtype")) continue;
    add_attribute_option(run, name, is_real != 0, options.attributes)
        ->group("Attributes of ops (docs/operations.md says which take each)");
  }
}

/// CLI11 would take -inf and -.5 for options. A number may start with a space, and an option
/// cannot.
std::string shielded(const std::string& word) {
  const bool looks_like_option =
      word.size() > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9');
  return looks_like_option && parse_scalar(word) ? ' ' + word : word;
}

void add_common_options(CLI::App& app, Common& common) {
  app.set_version_flag("--version", std::string("gpuctl ") + gpud_version());
  app.add_option("-s,--server", common.addresses,
                 "HOST, HOST:PORT, [V6]:PORT, or local for a private daemon; by default "
                 "$GPUD_SERVER, else 127.0.0.1:4783")
      ->type_name("ADDRESS")
      ->check(not_empty())
      ->allow_extra_args(false);
  app.add_option("--timeout", common.timeout, "How long the daemon may be silent")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.001, 86400.0).description(""))
      ->capture_default_str();
  app.add_flag("--json", common.json, "Print JSON");
}

int run_command_line(int argc, char** argv, Common& common) {
  CLI::App app("Runs tensor operations on a gpud daemon's devices.", "gpuctl");
  app.fallthrough();
  app.require_subcommand(0, 1);
  add_common_options(app, common);
  const CLI::App* devices =
      app.add_subcommand("devices", "List devices, and why others are missing");
  CLI::App* run = app.add_subcommand("run", "Apply one op to .npy files");
  RunOptions run_options;
  add_run_options(*run, run_options);
  std::vector<std::string> last_first;
  for (int i = argc - 1; i > 0; --i) last_first.push_back(shielded(argv[i]));
  try {
    app.parse(last_first);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    print_error({GPUD_ERROR_INVALID, error.what() + std::string("; see --help")},
                app.count("--json") > 0);
    return usage_error;
  }

  if (common.addresses.empty()) common.addresses.emplace_back();
  if (devices->parsed()) {
    list_devices(common);
  } else if (run->parsed()) {
    run_op(common, run_options);
  } else {
    std::cerr << app.help();
    return usage_error;
  }
  if (!std::cout.flush()) throw gpud::Error(GPUD_ERROR_INVALID, "cannot write to standard output");
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace gpuctl

int main(int argc, char** argv) {
  gpuctl::Common common;
  try {
    return gpuctl::run_command_line(argc, argv, common);
  } catch (const gpud::Error& error) {
    gpuctl::print_error(error, common.json);
  } catch (const std::exception& exception) {
    gpuctl::print_error({GPUD_ERROR_INTERNAL, exception.what()}, common.json);
  }
  return EXIT_FAILURE;
}
