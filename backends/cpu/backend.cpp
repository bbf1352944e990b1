#include "backends/interface/backend.hpp"

#include <cblas.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "backends/cpu/launch.hpp"
#include "backends/cpu/mapped_memory.hpp"
#include "backends/cpu/rates.hpp"
#include "backends/cpu/simd/kernels.hpp"

namespace gpud::core::cpu {
namespace {

/// Runs each task at once, so there is never anything to wait for.
class CpuDevice final : public Device {
 public:
  Limits limits() const override {
    Limits limits{
        .picks_in_order = true, .matmul_dtypes = {}, .rates = rates_on(openblas_get_num_threads())};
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
    run_task(task, memory, threads_);
  }

  std::unique_ptr<Sequence> make_sequence(std::span<const BoundTask> tasks) override {
    return record_tasks(tasks, threads_);
  }

  std::string kernel_name(const Task& task) override {
    const bool is_matmul = std::holds_alternative<Matmul>(task.kind);
    if (is_matmul ? is_thin(task) : std::holds_alternative<BlockProduct>(task.kind))
      return simd::kernels().instruction_set;
    const bool is_blas = is_matmul && info(task.operands[1].dtype).category == Category::floating;
    return is_blas ? "OpenBLAS" : "loops";
  }

  void pace() override {}
  void drain() override {}

 private:
  ThreadPool threads_{openblas_get_num_threads()};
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
