#pragma once

#include <filesystem>
#include <string_view>

#include "protocol/device_info.hpp"

namespace gpud::core::server {

/// "cuda-0"
std::string file_name_of(const DeviceInfo& device);

/// Makes its folder too. Readers see the old contents or the new, and never a part.
void replace_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace gpud::core::server
