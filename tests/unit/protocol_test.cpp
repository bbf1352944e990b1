#include <sys/socket.h>

#include <random>

#include "base/os/handover.hpp"
#include "protocol/transport/address.hpp"
#include "protocol/transport/exchange.hpp"
#include "protocol/transport/preface.hpp"
#include "protocol/wire/codec.hpp"
#include "protocol/wire/command_reader.hpp"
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
      "upsample_nearest2d upsample_bilinear2d dequantize quantized_matmul indexed_matmul "));
  CHECK(attributes.starts_with(
      "dtype axis keepdims correction include_initial k largest shape "
      "before after eps base interleaved rotary_dim scale is_causal offset "
      "kernel_size stride padding dilation groups size align_corners check_indices "));
}

std::vector<uint64_t> words_of(const std::vector<Command>& commands) {
  CommandWriter writer;
  for (const Command& command : commands) writer.add(command);
  std::vector<uint64_t> words(writer.bytes().size / sizeof(uint64_t));
  std::memcpy(words.data(), writer.bytes().data, writer.bytes().size);
  return words;
}

std::vector<Command> commands_in(const std::vector<uint64_t>& words) {
  return read_commands({reinterpret_cast<const std::byte*>(words.data()), 8 * words.size()});
}

TEST_CASE("each command has the words that the schema gives it, and is read back") {
  const TensorRef x{70, {DType::i32, 4, {5, 3}, {-1, 7}}};
  const uint64_t half = 0x3fe0000000000000;
  const std::vector<std::pair<Command, std::vector<uint64_t>>> cases{
      {Allocate{70, 16}, {0, 70, 16}},
      {Release{70}, {1, 70}},
      {Write{70, 4, 16}, {2, 70, 4, 16}},
      {WriteCompressed{{70, 4, 16}, 9}, {18, 70, 4, 16, 9}},
      {Apply{Op::add, {TensorRef::of(0.5)}, x, {{{AttributeKey::axis, {6}}}}},
       {3, 2, 1, 3, half, 0, 70, 4, 4, 2, 5, UINT64_MAX, 3, 7, 1, 1, 1, 6, 0}},
      {Read{90, 70, 4, 16}, {4, 90, 70, 4, 16}},
      {Sync{90}, {5, 90}},
      {Define{80,
              {ArgumentStatement{}, TensorRef::of(true),
               ViewStatement{7, {ViewChange::Kind::squeeze, {6}}, {{4, 9}}}}},
       {6, 80, 3, 0, 1, 1, 1, 2, 7, 5, 1, 6, 1, 4, 9}},
      {Define{80, {ApplyStatement{Op::add, {7, 8}, 9, {}}}}, {6, 80, 1, 3, 2, 2, 7, 8, 1, 9, 0}},
      {Replay{80, {TensorRef::of(int64_t{-1})}}, {7, 80, 1, 2, UINT64_MAX}},
      {Forget{80}, {8, 80}},
      {SetFusion{true}, {9, 1}},
      {Count{90, Counter::memory}, {10, 90, 4}},
      {SetTiming{true}, {11, 1}},
      {Verify{90, Op::add, DType::i32}, {12, 90, 2, 4}},
      {Load{90, {70, 4, 16, {21, 22}}}, {13, 90, 70, 4, 16, 21, 22}},
      {Store{{70, 4, 16, {21, 22}}}, {14, 70, 4, 16, 21, 22}},
      {Reserve{90, {80, {}}, true}, {15, 90, 80, 0, 1}},
      {SetProfiling{ProfileDetail::launches}, {16, 2}},
      {TakeProfile{90}, {17, 90}},
      {DefineKernel{90, 60, 16, 4, 2}, {19, 90, 60, 16, 4, 2}},
      {RunKernel{{60, {8, 4, 2}, 32}, {TensorRef::of(true)}}, {20, 60, 8, 4, 2, 32, 1, 1, 1}},
      {Define{80, {RunKernelStatement{{60, {8, 4, 2}, 32}, {7}}}},
       {6, 80, 1, 4, 60, 8, 4, 2, 32, 1, 7}},
      {ForgetKernel{60}, {21, 60}}};
  for (auto [command, words] : cases) {
    words.insert(words.begin(), 1);
    CHECK(words_of({command}) == words);
    CHECK(words_of(commands_in(words)) == words);
    words.push_back(0);
    CHECK_THROWS_WITH(commands_in(words), "a batch has bytes after its last command");
    words.resize(words.size() - 2);
    CHECK_THROWS_WITH(commands_in(words), "a command is cut short");
  }
  CHECK_ERROR(commands_in({1, std::variant_size_v<Command>}), "protocol", "unknown command");
  CHECK_ERROR(commands_in({1, 9, 2}), "protocol", "cannot hold it");
  CHECK_ERROR(commands_in({1, 12, 90, 65538, 4}), "protocol", "cannot hold it");
  CHECK_ERROR(commands_in({1, 7, 80, 1, 4}), "protocol", "unknown kind of tensor");
  CHECK_ERROR(commands_in({1, 7, 80, 1, 0, 70, 0, 0, 33}), "protocol", "33 dimensions");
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
