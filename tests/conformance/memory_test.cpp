#include "conformance/rig.hpp"

namespace gpud::test {
namespace {

std::vector<uint8_t> random_bytes(Rig& rig, size_t count) {
  std::vector<uint8_t> bytes(count);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(rig.random());
  return bytes;
}

TEST_CASE("bytes come back as they went, past every window", "[long]") {
  FOR_EACH_DEVICE();
  for (const int64_t size : {0, 1, 262143, 262145, 20000003}) {
    CAPTURE(size);
    const std::vector<uint8_t> bytes = random_bytes(rig, size);
    CHECK((rig.session.upload({size}, bytes).to_vector<uint8_t>() == bytes));
  }
}

TEST_CASE("f32 that is sent as a narrower type is rounded, and lands in any view") {
  FOR_EACH_DEVICE();
  const std::vector<float> values{1.00390625F, 70000};
  const Tensor tensor = rig.session.zeros(DType::f32, {4});
  tensor.slice(0, 0, 4, 2).write(values.data(), 2 * sizeof(float), DType::f16);
  CHECK(tensor.to_vector<float>() == std::vector<float>{1.00390625F, 0, INFINITY, 0});
  CHECK(rig.session.upload({2}, values, DType::bf16).to_vector<float>() ==
        std::vector<float>{1, 70144});
}

TEST_CASE("a session never sees what another left behind", "[kernels]") {
  FOR_EACH_DEVICE();
  constexpr int64_t size = 5003;
  const std::vector<uint8_t> secret(size, 0xab);
  const auto fresh_tensor = [&] {
    const Session other = shared_daemon().connect(rig.device.id);
    other.upload({size}, secret);
    other.sync();
    return rig.session.zeros(DType::u8, {size});
  };
  const auto secrets_in = [](const Tensor& tensor) {
    return std::ranges::count(tensor.to_vector<uint8_t>(), 0xab);
  };
  const std::array<uint8_t, 3> ones{1, 1, 1};

  CHECK(secrets_in(fresh_tensor()) == 0);
  const Tensor read_by_a_kernel = fresh_tensor();
  CHECK(secrets_in(gpud::apply("copy", {read_by_a_kernel})) == 0);
  for (const int64_t step : {1, 1000}) {
    const Tensor partly_written = fresh_tensor();
    partly_written.slice(0, 1001, 1001 + 3 * step, step).write(ones.data(), ones.size());
    CHECK(secrets_in(partly_written) == 0);
    CHECK(std::ranges::count(partly_written.to_vector<uint8_t>(), 1) == 3);
  }
}

// Hidden by default, because it takes 5 GiB of device memory. tests/run.sh asks for it on GPUs.
TEST_CASE("indexing is right past 2^32 elements", "[.large]") {
  FOR_EACH_DEVICE();
  const int64_t size =
      std::min<int64_t>((int64_t{1} << 32) + 4096, static_cast<int64_t>(rig.device.max_allocation));
  REQUIRE(size > int64_t{1} << 31);
  const Tensor large = rig.session.zeros(DType::u8, {size});
  const Tensor one = rig.upload({DType::u8, {}, {1}});
  apply_into(large, "add", {large, one});
  const Tensor sparse = large.slice(0, 5, size, (size - 6) / 2);
  apply_into(sparse, "add", {sparse, one});
  CHECK(sparse.to_vector<int32_t>() == std::vector{2, 2, 2});
  CHECK(sum(large).to_vector<int64_t>() == std::vector{size + 3});
}

}  // namespace
}  // namespace gpud::test
