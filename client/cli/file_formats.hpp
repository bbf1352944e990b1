#pragma once

#include <cstdint>
#include <string>

namespace gpuctl {

/// What gpuctl writes.
enum class Format : uint8_t { npy, csv, html, ptx, spirv_text, binary, json };

/// Throws if the name's ending promises some other format. An ending that is not known, or none,
/// promises nothing.
void require_name_fits(const std::string& path, Format format);

}  // namespace gpuctl
