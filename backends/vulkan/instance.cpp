#include "backends/vulkan/instance.hpp"

#include <array>
#include <cstdlib>
#include <iostream>

#include "backends/interface/remedy.hpp"

namespace gpud::core::vulkan {
namespace {

VkBool32 abort_on_finding(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                          VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                          const VkDebugUtilsMessengerCallbackDataEXT* finding, void* /*user*/) {
  std::cerr << "Vulkan validation: " << finding->pMessage << '\n';
  std::abort();
}

}  // namespace

Instance::Instance(bool validate) {
  if (volkInitialize() != VK_SUCCESS) {
    throw SetupError("the Vulkan loader, libvulkan.so.1, is missing; install libvulkan1",
                     "sudo apt-get install libvulkan1");
  }
  // The newest that gpud uses, where a device has it.
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pApplicationName = "gpud",
                                      .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};

  const char* layer = "VK_LAYER_KHRONOS_validation";
  const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                              VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
  const auto synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT features{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                         .enabledValidationFeatureCount = 1,
                                         .pEnabledValidationFeatures = &synchronization};
  if (validate) {
    info.pNext = &features;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &layer;
    info.enabledExtensionCount = extensions.size();
    info.ppEnabledExtensionNames = extensions.data();
  }

  VkInstance instance = nullptr;
  check(vkCreateInstance(&info, nullptr, &instance), "creating an instance");
  volkLoadInstanceOnly(instance);
  handle_.reset(instance);

  if (validate) {
    const VkDebugUtilsMessengerCreateInfoEXT messenger{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = abort_on_finding};
    messenger_ = {instance, vkCreateDebugUtilsMessengerEXT, messenger,
                  vkDestroyDebugUtilsMessengerEXT, "starting validation"};
  }
}

}  // namespace gpud::core::vulkan
