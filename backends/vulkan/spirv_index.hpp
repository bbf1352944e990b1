#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "backends/vulkan/compiler.hpp"
#include "backends/vulkan/spirv.hpp"

namespace gpud::core::vulkan {

/// Finds the declarations of a module that glslang wrote. They can be changed through it, as long
/// as the module keeps its length.
class SpirvIndex {
 public:
  struct Instruction {
    uint32_t opcode;
    std::span<uint32_t> operands;
  };

  /// Stands for a thing itself, and not for a member of it.
  static constexpr uint32_t whole = UINT32_MAX;

  explicit SpirvIndex(Spirv& code);

  const std::vector<Instruction>& instructions() const { return instructions_; }

  /// Of a type, a constant or a variable. Its opcode is 0 if it is of a kind that spirv.hpp lacks.
  Instruction declaration_of(uint32_t id) const;

  /// The decoration's own operands, or nothing if it is not there.
  std::optional<std::span<uint32_t>> decoration(uint32_t id, spirv::Decoration which,
                                                uint32_t member = whole) const;

  /// The first of those, or 0.
  uint32_t number(uint32_t id, spirv::Decoration which, uint32_t member = whole) const;

  std::string name_of(uint32_t id, uint32_t member = whole) const;

 private:
  std::vector<Instruction> instructions_;
  std::map<uint32_t, Instruction> declarations_;
  std::map<std::array<uint32_t, 3>, std::span<uint32_t>> decorations_;
  std::map<std::array<uint32_t, 2>, std::string> names_;
};

}  // namespace gpud::core::vulkan
