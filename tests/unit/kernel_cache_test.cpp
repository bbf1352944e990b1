// The kernel caches at sizes that would take a real compiler minutes.

#include <unistd.h>

#include "backends/common/kernel_device.hpp"
#include "server/state/kernel_files.hpp"
#include "support/errors.hpp"

namespace gpud::core::server {
namespace {

/// Its kernels are images of a fixed size, and do nothing.
class IdleDevice final : public KernelDevice {
 public:
  explicit IdleDevice(KernelStore& store)
      : KernelDevice(kernels::Target{kernels::Api::cuda}.minimal(128), store) {}

  Limits limits() const override { return {}; }
  std::unique_ptr<Memory> allocate(uint64_t /*size*/) override { return nullptr; }
  void write(Memory& /*memory*/, uint64_t /*offset*/, ConstBytes /*bytes*/) override {}
  void download(Memory& /*memory*/, uint64_t /*offset*/, MutableBytes /*bytes*/) override {}
  void pace() override {}
  void drain() override {}

  /// The digits of `number` are the ops.
  void run_graph(int number) {
    constexpr std::array ops{Op::abs,  Op::sign, Op::floor, Op::ceil, Op::round,
                             Op::sqrt, Op::exp,  Op::log,   Op::sin,  Op::cos};
    Formula formula{{Step::Kind::load, DType::f32, 1}};
    for (uint8_t i = 0; i < 4; ++i, number /= 10)
      formula.push_back({Step::Kind::apply, DType::f32, 0, ops.at(number % 10), {i}});
    formula.push_back({Step::Kind::store, DType::f32, 0, {}, {4}});
    const View view = contiguous_view(DType::f32, {1});
    run({.kind = Map{}, .operands = {view, view}, .after = formula}, {});
  }

  bool refuses_images = false;

 private:
  struct Image final : Kernel {
    std::string image() const override { return std::string(1000, 'k'); }
  };

  Build inspect(const SourceFile& /*file*/, const kernels::Variant* /*variant*/) override {
    return {};
  }
  std::unique_ptr<Kernel> compile(const std::string& /*source*/,
                                  const kernels::Variant& /*variant*/) override {
    return std::make_unique<Image>();
  }
  std::unique_ptr<Kernel> restore(const std::string& image,
                                  const kernels::Variant& variant) override {
    if (refuses_images) fail(ErrorKind::internal, "built by another driver");
    return compile(image, variant);
  }
  std::shared_ptr<UserCode> compile_user(const SourceFile& /*file*/,
                                         const std::string& /*entry*/) override {
    return nullptr;
  }
  std::unique_ptr<Kernel> load_user(const kernels::Variant& /*variant*/) override {
    return nullptr;
  }
  void launch(Kernel& /*kernel*/, const kernels::Launch& /*launch*/,
              std::span<Memory* const> /*memory*/) override {}
};

struct CacheFolder {
  ~CacheFolder() { std::filesystem::remove_all(folder); }

  /// In a new process, as it were.
  uint64_t compilations_of(int graph, const std::string& driver,
                           bool refuses_images = false) const {
    KernelFiles files(folder, capacity, {.driver = driver});
    IdleDevice device(files);
    device.refuses_images = refuses_images;
    device.run_graph(graph);
    return device.counts().compiled;
  }

  static constexpr uint64_t capacity = 100000;
  std::filesystem::path folder =
      std::filesystem::temp_directory_path() / text("gpud-kernels-", getpid());
};

TEST_CASE_METHOD(CacheFolder, "10,000 kernels leave memory and disk under their caps") {
  KernelFiles files(folder, capacity, {.driver = "1"});
  IdleDevice device(files);
  for (int graph = 0; graph < 10000; ++graph) {
    device.run_graph(graph);
    device.run_graph(0);  // in constant use, so never forgotten
  }
  CHECK(device.counts().compiled == 10000);
  CHECK(device.counts().cached == KernelDevice::max_cached_kernels);

  uint64_t stored = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) stored += entry.file_size();
  CHECK((stored > capacity / 2 && stored <= capacity));
  CHECK(compilations_of(9999, "1") == 0);
  CHECK(compilations_of(1, "1") == 1);
}

TEST_CASE_METHOD(CacheFolder, "another driver's kernel is compiled again") {
  CHECK(compilations_of(5, "1") == 1);
  CHECK(compilations_of(5, "1") == 0);
  CHECK(compilations_of(5, "2") == 1);
  CHECK(compilations_of(5, "1", true) == 1);
}

}  // namespace
}  // namespace gpud::core::server
