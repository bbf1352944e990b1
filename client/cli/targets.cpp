#include "targets.hpp"

#include <algorithm>

#include "terminal.hpp"

namespace gpuctl {

std::vector<Target> find_targets(const Common& common, const std::vector<std::string>& choices) {
  const auto names = [](const std::string& choice, const Target& target) {
    if (choice == "auto") return target.info.id == target.server.connect().device().id;
    return target.info.id == choice || target.label == choice ||
           target.info.id.starts_with(choice + ':');
  };
  std::vector<Target> targets;
  std::vector<std::string> labels;
  const std::vector<gpud::Server> servers = common.open_each();
  for (const gpud::Server& server : servers) {
    for (const gpud::DeviceInfo& device : server.list_devices().devices) {
      labels.push_back(device.id + (servers.size() > 1 ? '@' + server.address() : ""));
      targets.push_back({server, device, labels.back()});
    }
  }
  if (targets.empty())
    throw gpud::Error(GPUD_ERROR_UNAVAILABLE, "there is no device; see `gpuctl doctor`");
  for (const std::string& choice : choices) {
    if (std::ranges::any_of(targets, [&](const Target& target) { return names(choice, target); }))
      continue;
    throw gpud::Error(GPUD_ERROR_INVALID,
                      "there is no device " + choice + "; the devices are " + join(labels, ", "));
  }
  std::erase_if(targets, [&](const Target& target) {
    return !choices.empty() && std::ranges::none_of(choices, [&](const std::string& choice) {
      return names(choice, target);
    });
  });
  return targets;
}

}  // namespace gpuctl
