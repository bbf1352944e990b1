#pragma once

#include <gpud/gpud.hpp>

#include <optional>

namespace gpuctl {

/// The options that every command takes.
struct Common {
  std::vector<std::string> addresses;  // at least one; "" is the library's default
  double timeout = 30;                 // seconds
  bool json = false;

  gpud::Server open(const std::string& address) const {
    gpud::Server server(address);
    server.set_timeout(std::chrono::milliseconds(static_cast<int64_t>(timeout * 1000)));
    return server;
  }
};

struct RunOptions {
  std::string op;
  std::vector<std::string> inputs;
  std::string output;
  std::string device = "auto";
  std::optional<gpud::DType> dtype;
  std::optional<gpud::DType> result_dtype;
  std::optional<gpud::DType> send_as;
  std::vector<gpud::Attribute> attributes;
};

// Commands print their results, and throw gpud::Error.
void list_devices(const Common& common);
void run_op(const Common& common, const RunOptions& options);

}  // namespace gpuctl
