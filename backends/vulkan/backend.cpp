#include "backends/interface/backend.hpp"

#include <algorithm>

#include "backends/common/driver_files.hpp"
#include "backends/vulkan/device.hpp"

namespace gpud::core::vulkan {
namespace {

/// Manifests, and folders of them, in the order that the Vulkan loader reads them.
std::vector<std::string> manifest_locations() {
  const std::string chosen =
      environment_or("VK_DRIVER_FILES", environment_or("VK_ICD_FILENAMES", ""));
  if (!chosen.empty()) return split_paths(chosen);

  const std::string home = environment_or("HOME", "");
  const std::string roots =
      text(environment_or("XDG_CONFIG_HOME", home + "/.config"), ':',
           environment_or("XDG_CONFIG_DIRS", "/etc/xdg"),
           ":/etc:", environment_or("XDG_DATA_HOME", home + "/.local/share"), ':',
           environment_or("XDG_DATA_DIRS", "/usr/local/share:/usr/share"));
  std::vector<std::string> locations = split_paths(environment_or("VK_ADD_DRIVER_FILES", ""));
  for (const std::string& root : split_paths(roots)) locations.push_back(root + "/vulkan/icd.d");
  return locations;
}

/// Distributions install a manifest for each architecture, and only ours can load.
bool is_for_32_bit_x86(const std::string& manifest) {
  return sizeof(void*) == 8 && (manifest.ends_with(".i686.json") || manifest.ends_with("32.json"));
}

class VulkanBackend final : public Backend {
 public:
  std::vector<std::string> drivers() const override {
    std::vector<std::string> manifests;
    for (const std::string& location : manifest_locations()) {
      const std::vector<std::string> files =
          location.ends_with(".json") ? std::vector{location} : files_in(location, ".json");
      std::ranges::remove_copy_if(files, std::back_inserter(manifests), is_for_32_bit_x86);
    }
    if (manifests.empty()) {
      throw SetupError(
          "no Vulkan driver is installed; install your GPU vendor's, or mesa-vulkan-drivers for "
          "AMD, Intel and the CPU",
          remedy::mesa_vulkan);
    }
    return manifests;
  }

  std::vector<FoundDevice> load(const std::string& driver,
                                const TestSwitches& switches) const override {
    setenv("VK_DRIVER_FILES", driver.c_str(), 1);
    setenv("VK_ICD_FILENAMES", driver.c_str(), 1);  // loaders before 1.3.207
    const auto instance = std::make_shared<Instance>(switches.validate);

    std::vector<FoundDevice> found;
    for (VkPhysicalDevice handle :
         enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance->get())) {
      const PhysicalDevice physical(instance, handle, switches);
      found.push_back({physical.identity, physical.info,
                       [physical](KernelStore& store) { return open_device(physical, store); },
                       physical.hardware, physical.info.note.empty() ? "" : remedy::rebuild});
    }
    return found;
  }
};

}  // namespace
}  // namespace gpud::core::vulkan

const gpud::core::Backend* gpud_backend() {
  static const gpud::core::vulkan::VulkanBackend backend;
  return &backend;
}
