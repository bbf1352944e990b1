#pragma once

// What the backends share in compiling a user's kernel, and in finding out what it takes.

#include <functional>

#include "backends/interface/compilation.hpp"
#include "kernels/assembly/variant.hpp"
#include "protocol/wire/build.hpp"

namespace gpud::core {

/// Calls `compile` with the file less any byte order mark, and with Unix line ends. Its code must
/// write a tensor, and take at most `max_tensors`.
std::shared_ptr<UserCompilation> make_user_compilation(
    SourceFile file, size_t max_tensors,
    std::function<std::shared_ptr<UserCode>(const SourceFile&)> compile);

/// Throws `invalid` with the log, and says so if the source seems to be for another API.
[[noreturn]] void reject_source(const SourceFile& file, kernels::Api api, const std::string& log);

/// The position among `names` of the kernel that `entry` asks for.
size_t choose_entry(const SourceFile& file, const std::vector<std::string>& names,
                    const std::string& entry);

/// Adds a parameter of OpenCL C or CUDA C, whose type is as "float const*", "uint4*" or "long
/// long". Throws for a type that no argument could have.
void add_c_parameter(UserCode& code, const std::string& name, const std::string& type);

}  // namespace gpud::core
