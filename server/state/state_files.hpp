#pragma once

#include <filesystem>
#include <string_view>

#include "base/error.hpp"
#include "base/os/handover.hpp"
#include "protocol/ops/device_info.hpp"

namespace gpud::core::server {

/// "cuda-0"
std::string file_name_of(const DeviceInfo& device);

/// Makes its folder too. Readers see the old contents or the new, and never a part.
void replace_file(const std::filesystem::path& path, std::string_view contents);

/// The same for what cannot be worked out again: it outlasts a power cut, and belongs to the owner
/// of its folder.
void replace_file_durably(const std::filesystem::path& path, std::string_view contents);

/// At most 1 MiB, without a byte order mark. Throws `invalid`.
std::string read_small_file(const std::filesystem::path& path);

/// Opens a file or a folder, and waits for its lock, which lasts as long as the result.
Descriptor lock_file(const std::filesystem::path& path, int flags);

/// Removes the files that were written longest ago, until the rest take at most `target` bytes.
/// Gives what they take, in whole blocks.
uint64_t evict_files(const std::filesystem::path& folder, uint64_t target, uint64_t block_size = 1);

}  // namespace gpud::core::server
