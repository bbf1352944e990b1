#include <sys/socket.h>

#include <random>

#include "protocol/transport/address.hpp"
#include "protocol/transport/exchange.hpp"
#include "protocol/transport/preface.hpp"
#include "protocol/wire/codec.hpp"
#include "support/daemon.hpp"
#include "support/errors.hpp"

extern "C" gpud_status square_in_c(const char* address, const float matrix[4], float result[4]);

namespace gpud::core {
namespace {

std::string hex(ConstBytes bytes) {
  std::string digits;
  for (size_t i = 0; i < bytes.size; ++i) {
    digits +=
        text(std::hex, static_cast<int>(bytes.data[i] >> 4), static_cast<int>(bytes.data[i]) % 16);
  }
  return digits;
}

TEST_CASE("a C program multiplies") {
  const test::Daemon daemon;
  const std::array<float, 4> matrix{1, 2, 3, 4};
  std::array<float, 4> result{};
  CHECK(square_in_c(daemon.address().c_str(), matrix.data(), result.data()) == GPUD_OK);
  CHECK(result == std::array<float, 4>{7, 10, 15, 22});
  CHECK(square_in_c("not an address", matrix.data(), result.data()) == GPUD_ERROR_INVALID);
}

TEST_CASE("the numbers on the wire never change") {
  const PrefaceBytes preface = encode_preface({"cpu:0"});
  CHECK(hex({preface.data(), 14}) == "47505544020000006370753a3000");
  std::string ops, attributes;
  for (size_t number = 0; number < op_count(); ++number)
    ops += text(info(static_cast<Op>(number)).name, ' ');
  for (size_t number = 0; number < attribute_count(); ++number)
    attributes += text(info(static_cast<AttributeKey>(number)).name, ' ');
  CHECK(ops.starts_with(
      "copy astype add sum matmul subtract multiply divide floor_divide remainder pow negative abs "
      "sign minimum maximum clip floor ceil round equal not_equal less less_equal greater "
      "greater_equal isnan isfinite logical_and logical_or logical_xor logical_not where sqrt "
      "rsqrt exp expm1 log log1p sin cos tanh erf relu sigmoid silu gelu gelu_tanh prod min max "
      "any all mean var argmin argmax cumulative_sum topk argtopk full arange concat pad take "
      "take_along_axis index_copy softmax log_softmax layer_norm rms_norm rotary_embedding "
      "scaled_dot_product_attention conv1d conv2d max_pool1d max_pool2d avg_pool1d avg_pool2d "
      "upsample_nearest2d upsample_bilinear2d dequantize quantized_matmul "));
  CHECK(attributes.starts_with(
      "dtype axis keepdims correction include_initial k largest shape "
      "before after eps base interleaved rotary_dim scale is_causal offset "
      "kernel_size stride padding dilation groups size align_corners check_indices "));
}

TEST_CASE("addresses") {
  const auto normal = [](const char* address) { return parse_address(address).to_string(); };
  CHECK(normal("host") == "host:4783");
  CHECK(normal("gpud://host:1") == "host:1");
  CHECK(normal("::1") == "[::1]:4783");
  CHECK(normal("[::1]:80") == "[::1]:80");
  for (const char* bad : {"", ":1", "host:", "host:65536", "[::1", "http://host"}) {
    CHECK_ERROR(normal(bad), "invalid", "is not an address");
  }
  CHECK(test::error_of([&] { normal("gpud://secret@host"); }).find("secret") == std::string::npos);
}

TEST_CASE("frames are found however the stream is cut") {
  std::mt19937 random(1);
  std::vector<std::byte> stream;
  for (int i = 0; i < 200; ++i) {
    Frame frame =
        i % 5 == 0 ? Frame() : Frame(8 + 8 * (random() % 9), random() % (i % 7 == 0 ? 90000 : 40));
    std::generate_n(frame.body().data, frame.body().size,
                    [&] { return static_cast<std::byte>(random()); });
    stream.insert(stream.end(), frame.bytes().data, frame.bytes().data + frame.bytes().size);
  }
  for (const size_t longest : {3, 100, 100000}) {
    FrameReader reader;
    std::vector<std::byte> rebuilt;
    for (size_t at = 0; at < stream.size();) {
      const MutableBytes space = reader.space();
      const size_t count = std::min({1 + random() % longest, space.size, stream.size() - at});
      std::copy_n(&stream[at], count, space.data);
      reader.advance(count);
      at += count;
      while (const std::optional<Frame> frame = reader.take()) {
        rebuilt.insert(rebuilt.end(), frame->bytes().data,
                       frame->bytes().data + frame->bytes().size);
      }
    }
    CHECK((rebuilt == stream));
  }
}

TEST_CASE("a window closes at 4 MiB, and an acknowledgement opens it") {
  auto [near, far] = socket_pair(SOCK_STREAM);
  Stream stream(std::move(near));
  Exchange sender;
  sender.attach(0);
  for (int i = 0; i < 6; ++i) sender.queue(Frame(8, mebibyte));
  const auto frames_that_start = [&, reader = far.get()] {
    std::vector<std::byte> sink(mebibyte);
    while (sender.write(stream) != Exchange::Progress::idle)
      receive_now(reader, {sink.data(), sink.size()});
    return sender.take_started_bytes() / mebibyte;
  };
  CHECK(frames_that_start() == 4);
  sender.receive({.acknowledged = 1});
  CHECK(frames_that_start() == 1);

  Exchange receiver;
  for (uint64_t sequence = 1; sequence <= 4; ++sequence) receiver.receive({8, mebibyte, sequence});
  CHECK_ERROR(receiver.receive({8, 0, 5}), "protocol", "past its window");
  receiver.consume();
  CHECK_NOTHROW(receiver.receive({8, 0, 5}));
}

TEST_CASE("segment sizes that wrap in 32 bits are refused") {
  Frame frame(24);
  const std::array<uint32_t, 6> words{1, 0xffffffff, 2,
                                      0, 0,          0};  // two segments, "one word" in all
  std::memcpy(frame.body().data, words.data(), sizeof words);
  CHECK_ERROR(decode_request(frame), "protocol", "segment table");
  CHECK_ERROR(decode_reply(frame), "protocol", "segment table");
}

}  // namespace
}  // namespace gpud::core
