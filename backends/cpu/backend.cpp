#include "backends/interface/backend.hpp"

#include <cblas.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "backends/cpu/rates.hpp"
#include "backends/cpu/tasks.hpp"
#include "base/overloaded.hpp"

namespace gpud::core::cpu {
namespace {

class MappedMemory final : public Memory {
 public:
  explicit MappedMemory(uint64_t size)
      : size_(size),
        start_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (start_ == MAP_FAILED) fail(ErrorKind::out_of_memory, "the system refused ", size, " bytes");
    madvise(start_, size, MADV_HUGEPAGE);
  }
  MappedMemory(const MappedMemory&) = delete;
  MappedMemory& operator=(const MappedMemory&) = delete;
  ~MappedMemory() override { munmap(start_, size_); }

  static std::byte* start_of(Memory& memory) {
    return static_cast<std::byte*>(static_cast<MappedMemory&>(memory).start_);
  }

 private:
  uint64_t size_;
  void* start_;
};

/// Blocks run along the last axis but `fixed`. If that is short, as a pixel's channels are, each
/// block costs more than its elements, so the longest axis takes its place.
Task with_long_lines(Task task, size_t fixed) {
  const Dims& shape = task.shape();
  const size_t line = shape.size() - 1 - fixed;
  const size_t longest = std::max_element(shape.begin(), shape.end() - fixed) - shape.begin();
  if (shape[line] >= short_line) return task;
  for (View& view : task.operands) {
    std::swap(view.shape[line], view.shape[longest]);
    std::swap(view.strides[line], view.strides[longest]);
  }
  return task;
}

/// Runs each task at once, so there is never anything to wait for.
class CpuDevice final : public Device {
 public:
  Limits limits() const override {
    Limits limits{.matmul_dtypes = {}, .rates = rates_on(openblas_get_num_threads())};
    for (const DType dtype : {DType::f32, DType::f64, DType::i32, DType::i64}) {
      limits.matmul_dtypes.set(dtype, true);
    }
    return limits;
  }

  std::unique_ptr<Memory> allocate(uint64_t size) override {
    return std::make_unique<MappedMemory>(size);
  }

  void write(Memory& memory, uint64_t offset, ConstBytes bytes) override {
    std::memcpy(MappedMemory::start_of(memory) + offset, bytes.data, bytes.size);
  }

  void download(Memory& memory, uint64_t offset, MutableBytes bytes) override {
    std::memcpy(bytes.data, MappedMemory::start_of(memory) + offset, bytes.size);
  }

  bool is_prepared(const Task& /*task*/) override { return true; }

  void run(const Task& task, std::span<Memory* const> memory) override {
    starts_.clear();
    for (Memory* operand : memory) starts_.push_back(MappedMemory::start_of(*operand));
    std::visit(
        Overloaded{
            [&](const Map&) { run_map(with_long_lines(task, 0), starts_, threads_); },
            [&](const Reduce&) { run_reduce(task, starts_, threads_); },
            [&](const Pick&) { run_pick(with_long_lines(task, 1), starts_, threads_); },
            [&](const Matmul&) { run_matmul(task, starts_, threads_); },
            [&](const Decode&) { run_decode(task, starts_, threads_); },
            [&](const BlockProduct&) { run_block_product(task, starts_, threads_); },
            [](const Matvec&) { fail(ErrorKind::internal, "the CPU takes no Matvec"); },
            [](const Attention&) { fail(ErrorKind::internal, "the CPU has no attention kernel"); }},
        task.kind);
  }

  std::string kernel_name(const Task& task) override {
    const bool is_blas =
        std::holds_alternative<Matmul>(task.kind) &&
        (task.operands[1].dtype == DType::f32 || task.operands[1].dtype == DType::f64);
    return is_blas ? "OpenBLAS" : "loops";
  }

  void pace() override {}
  void drain() override {}

 private:
  ThreadPool threads_{openblas_get_num_threads()};
  std::vector<std::byte*> starts_;
};

std::string cpu_property(std::string_view key, const std::string& fallback) {
  std::ifstream properties("/proc/cpuinfo");
  for (std::string line; std::getline(properties, line);) {
    const size_t separator = line.find(": ");
    if (line.starts_with(key) && separator != std::string::npos) return line.substr(separator + 2);
  }
  return fallback;
}

bool has_flag(std::initializer_list<const char*> any) {
  const std::string flags = ' ' + cpu_property("flags", cpu_property("Features", "")) + ' ';
  return std::ranges::any_of(
      any, [&](const char* flag) { return flags.find(text(' ', flag, ' ')) != std::string::npos; });
}

FeatureSet advertised_features() {
  FeatureSet features;
  features.set(Feature::f16, has_flag({"f16c", "asimdhp"}));
  features.set(Feature::bf16, has_flag({"avx512_bf16", "bf16"}));
  features.set(Feature::f64, true);
  features.set(Feature::i64, true);
  features.set(Feature::matrix_units, has_flag({"amx_tile", "sme"}));
  return features;
}

/// OpenBLAS takes a processor that is newer than itself for a Pentium 4.
void note_slow_blas(FoundDevice& found) {
  if (std::string_view(openblas_get_corename()) != "Prescott" || !has_flag({"avx2"})) return;
  found.info.note = "OpenBLAS does not use this processor's vector units, so matmul is slow";
  found.remedy =
      text("OPENBLAS_CORETYPE=", has_flag({"avx512vl"}) ? "SkylakeX" : "Haswell", " gpud");
}

class CpuBackend final : public Backend {
 public:
  std::vector<std::string> drivers() const override { return {"OpenBLAS"}; }

  std::vector<FoundDevice> load(const std::string& /*driver*/,
                                const TestSwitches& /*switches*/) const override {
    const uint64_t memory = uint64_t{1} * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    const DeviceInfo info{.name = cpu_property("model name", "CPU"),
                          .vendor = cpu_property("vendor_id", ""),
                          .driver = openblas_get_config(),
                          .kind = DeviceKind::cpu,
                          .memory = memory,
                          .max_allocation = memory,
                          .dtypes = DTypeSet::all(),
                          .advertised = advertised_features()};
    FoundDevice found{"host", info, [](KernelStore&) { return std::make_unique<CpuDevice>(); }};
    note_slow_blas(found);
    return {found};
  }
};

}  // namespace
}  // namespace gpud::core::cpu

const gpud::core::Backend* gpud_backend() {
  static const gpud::core::cpu::CpuBackend backend;
  return &backend;
}
