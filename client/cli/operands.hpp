#pragma once

// What the inputs on a `run` command line stand for.

#include <optional>
#include <variant>

#include "npy.hpp"

namespace gpuctl {

using Scalar = std::variant<bool, int64_t, double>;
using Operand = std::variant<NpyReader, Scalar>;

/// true, false, an integer or a float. Throws for an integer that does not fit i64.
std::optional<Scalar> parse_scalar(const std::string& word);

/// A file, unless the word is a scalar and no file has that name.
Operand open_operand(const std::string& word);

/// The dtype that input `position` of `op` is sent in, given `--dtype chosen`. Indices, masks and
/// positions would change their meaning if they were converted like the values.
gpud::DType dtype_to_send(const std::string& op, size_t position, gpud::DType stored,
                          gpud::DType chosen);

}  // namespace gpuctl
