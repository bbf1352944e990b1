#include "backends/common/user_source.hpp"

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <utility>

namespace gpud::core {
namespace {

/// So that an error fits a message, whatever a compiler has to say.
constexpr size_t max_log_size = 16 * kibibyte;

std::string without_marks(const std::string& source) {
  std::string clean;
  clean.reserve(source.size());
  for (size_t at = source.starts_with("\xef\xbb\xbf") ? 3 : 0; at < source.size(); ++at) {
    if (source[at] != '\r' || source[at + 1] != '\n') clean += source[at];
  }
  return clean;
}

std::string shortened(std::string log) {
  log.erase(std::min(log.find('\0'), log.size()));
  log.erase(log.find_last_not_of(" \n") + 1);
  return log.size() > max_log_size ? log.substr(0, max_log_size) + "\n..." : log;
}

void check_parameters(const KernelSignature& kernel, size_t max_tensors) {
  const auto& parameters = kernel.parameters;
  if (std::ranges::none_of(parameters, &KernelParameter::is_written))
    fail(ErrorKind::invalid, kernel.name, " can write to no tensor, so it would have no result");
  if (parameters.size() > max_kernel_parameters) {
    fail(ErrorKind::unsupported, kernel.name, " has ", parameters.size(),
         " parameters, and the limit is ", max_kernel_parameters);
  }
  const auto tensors = std::ranges::count_if(parameters, &KernelParameter::is_tensor);
  if (std::cmp_greater(tensors, max_tensors)) {
    fail(ErrorKind::unsupported, kernel.name, " takes ", tensors,
         " tensors, and the device's limit is ", max_tensors);
  }
}

class PendingCode final : public UserCompilation {
 public:
  explicit PendingCode(std::function<std::shared_ptr<const UserCode>()> make)
      : make_(std::move(make)) {}

  void run(const Rehearse& /*rehearse*/) override {
    const std::lock_guard lock(running_);
    if (is_done_) return;
    const auto start = std::chrono::steady_clock::now();
    try {
      code_ = make_();
    } catch (const std::exception& exception) {
      failure_ = to_error(exception);
    }
    seconds_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    is_done_ = true;
  }

  bool is_done() const override { return is_done_; }
  double seconds() const override { return seconds_; }

  std::shared_ptr<const UserCode> code() const override {
    if (failure_) throw Error(*failure_);
    return code_;
  }

 private:
  std::function<std::shared_ptr<const UserCode>()> make_;
  std::shared_ptr<const UserCode> code_;
  std::optional<Error> failure_;
  std::mutex running_;
  double seconds_ = 0;
  std::atomic<bool> is_done_ = false;
};

struct Language {
  const char* name;
  const char* backend;
  const char* giveaway;
};

/// In the order of kernels::Api.
constexpr std::array<Language, 3> languages{{{"CUDA C", "cuda", "__global__"},
                                             {"OpenCL C", "opencl", "kernel void"},
                                             {"GLSL", "vulkan", "#version"}}};

/// Of "uint" or "unsigned int", but not of a pointer or a vector.
std::optional<DType> dtype_of_c_type(const std::string& type) {
  using enum DType;
  static const std::map<std::string, DType, std::less<>> dtypes{{"float", f32},
                                                                {"double", f64},
                                                                {"half", f16},
                                                                {"__half", f16},
                                                                {"__nv_bfloat16", bf16},
                                                                {"bool", boolean},
                                                                {"char", i8},
                                                                {"signed char", i8},
                                                                {"uchar", u8},
                                                                {"unsigned char", u8},
                                                                {"short", i16},
                                                                {"ushort", u16},
                                                                {"unsigned short", u16},
                                                                {"int", i32},
                                                                {"uint", u32},
                                                                {"unsigned int", u32},
                                                                {"long", i64},
                                                                {"long long", i64},
                                                                {"longlong", i64},
                                                                {"ulong", u64},
                                                                {"unsigned long", u64},
                                                                {"ulonglong", u64},
                                                                {"unsigned long long", u64}};
  const auto found = dtypes.find(type);
  return found != dtypes.end() ? std::optional(found->second) : std::nullopt;
}

/// A type without its qualifiers and stars.
struct BareType {
  explicit BareType(std::string type) : pointers(std::ranges::count(type, '*')) {
    type.erase(std::min(type.find('*'), type.size()));
    std::istringstream words(type);
    for (std::string word; words >> word;) {
      is_const = is_const || word == "const";
      if (word != "const" && word != "volatile") name += (name.empty() ? "" : " ") + word;
    }
  }

  std::string name;
  int64_t pointers;
  bool is_const = false;
};

}  // namespace

std::shared_ptr<UserCompilation> make_user_compilation(
    SourceFile file, size_t max_tensors,
    std::function<std::shared_ptr<UserCode>(const SourceFile&)> compile) {
  file.source = without_marks(file.source);
  return std::make_shared<PendingCode>(
      [file = std::move(file), max_tensors, compile = std::move(compile)] {
        std::shared_ptr<UserCode> code = compile(file);
        check_parameters(code->signature, max_tensors);
        code->log = shortened(std::move(code->log));
        return code;
      });
}

void reject_source(const SourceFile& file, kernels::Api api, const std::string& log) {
  const auto is_seen = [&](const Language& language) {
    return file.source.find(language.giveaway) != std::string::npos;
  };
  const Language& own = languages.at(static_cast<size_t>(api));
  const auto* other = std::ranges::find_if(languages, is_seen);
  if (!is_seen(own) && other != languages.end()) {
    fail(ErrorKind::invalid, file.name, " seems to be ", other->name, ", which is for ",
         other->backend, " devices; this one takes ", own.name);
  }
  fail(ErrorKind::invalid, file.name, " does not compile:\n", shortened(log));
}

size_t choose_entry(const SourceFile& file, const std::vector<std::string>& names,
                    const std::string& entry) {
  if (names.empty()) fail(ErrorKind::invalid, file.name, " holds no kernel");
  if (entry.empty() && names.size() == 1) return 0;
  if (std::ranges::count(names, entry) == 1) return std::ranges::find(names, entry) - names.begin();
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  const char* count = std::ranges::count(names, entry) == 0 ? "none is" : "several are";
  fail(ErrorKind::invalid, file.name, " holds ", shortened(list), "; ",
       entry.empty() ? "name the one to run" : text(count, " called ", entry));
}

void add_c_parameter(UserCode& code, const std::string& name, const std::string& type) {
  using Kind = KernelParameter::Kind;
  const BareType bare(type);
  KernelParameter& parameter = code.signature.parameters.emplace_back(
      KernelParameter{.dtype = dtype_of_c_type(bare.name), .name = name});
  if (bare.pointers > 1 || (bare.pointers == 0 && !parameter.dtype)) {
    fail(ErrorKind::unsupported, code.signature.name, "'s ",
         argument_name(code.signature, code.signature.parameters.size() - 1), " is of type ", type,
         "; a kernel can be given only plain numbers, and pointers to a tensor's elements");
  }
  if (bare.pointers == 0) {
    code.scalar_offsets.push_back(
        static_cast<uint32_t>(code.scalar_offsets.size() * sizeof(uint64_t)));
    return;
  }
  parameter.kind = bare.is_const ? Kind::read : Kind::written;
  for (const int lanes : {1, 2, 3, 4, 8, 16}) {
    const std::string suffix = text(lanes);
    if (parameter.dtype || !bare.name.ends_with(suffix)) continue;
    parameter.dtype = dtype_of_c_type(bare.name.substr(0, bare.name.size() - suffix.size()));
    if (parameter.dtype) parameter.least_bytes = lanes * size_of(*parameter.dtype);
  }
}

}  // namespace gpud::core
