#pragma once

#include <gpud/gpud.hpp>

#include <optional>

namespace gpuctl {

inline std::vector<std::string> op_names() {
  std::vector<std::string> names;
  while (const char* name = gpud_op_name(names.size())) names.emplace_back(name);
  return names;
}

/// The daemon's ops, and those that the library composes of them.
inline std::vector<std::string> runnable_op_names() {
  std::vector<std::string> names = op_names();
  for (size_t i = 0; gpud_composed_op_name(i) != nullptr; ++i)
    names.emplace_back(gpud_composed_op_name(i));
  return names;
}

/// The options that every command takes.
struct Common {
  std::vector<std::string> addresses;  // at least one; "" is the library's default
  double timeout = 30;                 // seconds
  bool json = false;

  gpud::Server open(const std::string& address) const;

  /// A server for each daemon. Of those that share a list or a name, it passes over the dead.
  std::vector<gpud::Server> open_each() const;

  /// One server that chooses among them all.
  gpud::Server open_any() const { return open(joined_addresses()); }

  /// As one address, which is empty for the default.
  std::string joined_addresses() const;
};

/// For where a command's op is the file of a user's kernel.
struct KernelOptions {
  std::string name, grid, group;
  uint64_t local_bytes = 0;

  // For comparing.
  std::optional<double> bytes, tolerance;
  double operations = 0;
  bool is_guarded = false;
};

struct RunOptions {
  std::string op;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;  // only a kernel has several
  KernelOptions kernel;
  std::string device = "auto";
  std::optional<gpud::DType> dtype;
  std::optional<gpud::DType> result_dtype;
  std::optional<gpud::DType> send_as;
  std::vector<gpud::Attribute> attributes;
};

struct VerifyOptions {
  std::vector<std::string> ops;  // here and below, none means all
  std::vector<gpud::DType> dtypes;
  std::vector<std::string> devices;
  bool markdown = false;
};

struct CompareOptions {
  std::string op;                   // empty for the default suite
  std::vector<std::string> inputs;  // further kernels' files, and their arguments
  KernelOptions kernel;
  std::vector<std::string> shapes;
  std::vector<gpud::DType> dtypes;
  std::vector<std::string> devices;
  bool is_fast = false;
  bool uploads_weights = false;
  double seconds = 45;
  bool shows_details = false;
  std::string csv, html;
  std::vector<std::string> command;  // a program to compare, instead of ops
  std::string output;                // a file that it writes
};

struct CompileOptions {
  std::string file;
  std::string op;  // instead of a file
  std::string shape;
  std::optional<gpud::DType> dtype;
  std::string device;  // empty to go by the file's name
  std::string output;
};

struct ExecOptions {
  std::vector<std::string> devices;
  std::vector<std::string> command;  // not empty
};

struct ProfileOptions : ExecOptions {
  std::string trace;
};

struct TopOptions {
  double interval = 1;  // seconds
  uint64_t count = 0;   // of updates; 0 for no end
};

// Commands print their results, and throw gpud::Error. False means that what they printed is bad
// news.
void list_devices(const Common& common);
void discover(const Common& common);
void show_status(const Common& common);
void run_op(const Common& common, const RunOptions& options);
void run_kernel(const Common& common, const RunOptions& options);
bool verify(const Common& common, const VerifyOptions& options);
bool doctor(const Common& common);
bool compare(const Common& common, const CompareOptions& options);
bool compare_kernels(const Common& common, const CompareOptions& options);
bool compare_program(const Common& common, const CompareOptions& options);
bool top(const Common& common, const TopOptions& options);
bool compile(const Common& common, const CompileOptions& options);

/// Returns only if the program cannot be run, with the status that a shell would give.
int exec(const Common& common, const ExecOptions& options);

/// Gives the status that a shell would give for the program.
int profile(const Common& common, const ProfileOptions& options);

}  // namespace gpuctl
