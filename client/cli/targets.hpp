#pragma once

#include "commands.hpp"

namespace gpuctl {

/// A device, and its daemon.
struct Target {
  bool is_local_cpu() const { return server.address() == "local" && info.kind == "cpu"; }

  gpud::Server server;
  gpud::DeviceInfo info;
  std::string label;  // its id, with "@ADDRESS" if there are several daemons
};

/// Those of all the daemons that one of `choices` names, by id or by backend; all if it is empty.
/// Throws for a choice that names none.
std::vector<Target> find_targets(const Common& common, const std::vector<std::string>& choices);

}  // namespace gpuctl
