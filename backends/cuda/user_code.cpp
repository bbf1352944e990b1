// CUDA tells nothing of a kernel's parameters but their sizes. Their types are in its mangled name,
// though, where the compiler has already seen through macros and typedefs.

#include "backends/cuda/user_code.hpp"

#include <cxxabi.h>

#include "backends/common/user_source.hpp"
#include "backends/cuda/module.hpp"

namespace gpud::core::cuda {
namespace {

struct Entry {
  std::string symbol;
  std::string name;
  std::optional<std::vector<std::string>> types;  // nothing if it is extern "C"
};

/// Splits at each `separator` that is within no brackets.
std::vector<std::string> split_outside_brackets(std::string_view words, char separator) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char letter : words) {
    depth += letter == '<' || letter == '(' ? 1 : letter == '>' || letter == ')' ? -1 : 0;
    if (letter == separator && depth == 0) {
      parts.emplace_back();
    } else if (letter != ' ' || !parts.back().empty()) {
      parts.back() += letter;
    }
  }
  return parts;
}

/// A template's is as "void scale<4>(float*, int)".
Entry entry_of(const std::string& symbol) {
  const std::unique_ptr<char, Destroy<std::free>> demangled(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr);
  const std::string_view whole = demangled ? demangled.get() : "";
  if (!whole.ends_with(')')) return {symbol, symbol, std::nullopt};
  size_t open = whole.size() - 1;
  for (int depth = 1; depth > 0 && open > 0;) {
    --open;
    depth += whole[open] == ')' ? 1 : whole[open] == '(' ? -1 : 0;
  }
  const std::string_view list = whole.substr(open + 1, whole.size() - open - 2);
  return {symbol, split_outside_brackets(whole.substr(0, open), ' ').back(),
          list.empty() ? std::vector<std::string>() : split_outside_brackets(list, ',')};
}

/// PTX declares each kernel as ".entry NAME(", after words such as ".visible".
std::vector<Entry> entries_in(const std::string& ptx) {
  std::vector<Entry> entries;
  std::istringstream words(ptx);
  for (std::string before, word; words >> word; before = word) {
    if (before == ".entry") entries.push_back(entry_of(word.substr(0, word.find('('))));
  }
  return entries;
}

const Entry& chosen(const SourceFile& file, const std::vector<Entry>& entries,
                    const std::string& wanted) {
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const Entry& entry : entries) names.push_back(entry.name);
  return entries[choose_entry(file, names, wanted)];
}

/// The same source, whose names are all mangled.
SourceFile with_cpp_linkage(SourceFile file) {
  constexpr std::string_view keyword = "extern";
  std::string& source = file.source;
  for (size_t at = 0; (at = source.find(keyword, at)) != std::string::npos;) {
    at = source.find_first_not_of(" \t\n", at + keyword.size());
    if (at != std::string::npos && source.compare(at, 3, "\"C\"") == 0) source.insert(at + 2, "++");
  }
  return file;
}

std::vector<std::string> types_of(const Compiler& compiler, const SourceFile& file,
                                  const Entry& entry) {
  if (entry.types) return *entry.types;
  for (const Entry& mangled : entries_in(compiler.compile_user(with_cpp_linkage(file)).ptx)) {
    if (mangled.types && ("::" + mangled.name).ends_with("::" + entry.name)) return *mangled.types;
  }
  fail(ErrorKind::unsupported, "cannot find the types of ", entry.name,
       "'s parameters; declare it without extern \"C\"");
}

Axes limits_of(CUdevice device, CUdevice_attribute x, CUdevice_attribute y, CUdevice_attribute z) {
  return {attribute(device, x), attribute(device, y), attribute(device, z)};
}

}  // namespace

std::shared_ptr<CudaCode> compile_user_code(const Compiler& compiler, const Context& context,
                                            CUdevice device, const SourceFile& file,
                                            const std::string& entry) {
  Compiler::Output output = compiler.compile_user(file);
  const std::vector<Entry> entries = entries_in(output.ptx);
  const Entry& found = chosen(file, entries, entry);
  auto code = std::make_shared<CudaCode>();
  code->image = std::move(output.image);
  code->symbol = found.symbol;
  code->log = std::move(output.log);

  KernelSignature& signature = code->signature;
  signature.name = found.name;
  for (const std::string& type : types_of(compiler, file, found)) add_c_parameter(*code, "", type);
  signature.max_group =
      limits_of(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
  signature.max_groups =
      limits_of(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
                CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);

  const Module loaded(context, code->image, code->symbol.c_str(), 0);
  signature.max_group_size =
      static_cast<int64_t>(loaded.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
  const uint64_t room =
      std::max(attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
               attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  signature.max_local_bytes =
      room - std::min(room, loaded.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  signature.needs_local_bytes =
      entries.size() == 1 && output.ptx.find(".extern .shared") != std::string::npos;
  return code;
}

}  // namespace gpud::core::cuda
