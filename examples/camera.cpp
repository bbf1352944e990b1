// Usage: example_camera [FRAMES | - [IN_FLIGHT [DEVICE]]]
//
// Halves and sharpens 640x480 RGB video on the daemon at $GPUD_SERVER. It makes FRAMES frames of a
// test pattern, 30 a second, or with "-" reads raw frames from stdin. Raw 320x240 frames go to
// stdout unless that is a terminal:
//
//   ffmpeg -i /dev/video0 -s 640x480 -pix_fmt rgb24 -f rawvideo - | example_camera - |
//     ffplay -f rawvideo -pixel_format rgb24 -video_size 320x240 -
//
// Waiting for each result would allow one frame a round trip, so up to IN_FLIGHT are on their way
// at once. An upload waits while 4 MiB are unacknowledged, which is four of these frames.

#include <gpud/gpud.hpp>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <functional>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using Pixels = std::vector<uint8_t>;  // rows of RGB triples

/// Fills in the next frame, or returns false at the end.
using Source = std::function<bool(Pixels&)>;

constexpr int64_t height = 480;
constexpr int64_t width = 640;

bool read_from_stdin(Pixels& frame) {
  return std::fread(frame.data(), frame.size(), 1, stdin) == 1;
}

Source test_pattern(int frames) {
  return [frames, made = 0, due = Clock::now()](Pixels& frame) mutable {
    if (made == frames) return false;
    uint8_t* next = frame.data();
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        for (const int value : {x, y, x + y}) *next++ = static_cast<uint8_t>(value + 4 * made);
      }
    }
    ++made;
    // Like a camera, it does not make up for the frames that a slow reader missed.
    due = std::max(due + std::chrono::nanoseconds(1'000'000'000 / 30), Clock::now());
    std::this_thread::sleep_until(due);
    return true;
  };
}

gpud::Tensor halve_and_filter(const gpud::Tensor& frame, const gpud::Tensor& taps) {
  const gpud::Session device = gpud::Session::of(frame);
  gpud::Tensor image = frame.permute({2, 0, 1});
  image =
      gpud::apply("upsample_bilinear2d", {image}, {{"size", gpud::Shape{height / 2, width / 2}}});
  image = gpud::apply("conv2d", {image, taps}, {{"padding", 1}, {"groups", 3}});
  image = gpud::apply("clip", {image.permute({1, 2, 0}), device.scalar(0), device.scalar(255)});
  return gpud::astype(gpud::apply("round", {image}), gpud::DType::u8);
}

struct Result {
  explicit Result(const gpud::Tensor& image)
      : pixels(image.count()), read(image.read_begin(pixels.data(), pixels.size())) {}

  Pixels pixels;
  gpud::Ticket read;  // after the pixels, so that it is abandoned before they are freed
};

void run(const gpud::Session& device, const Source& next_frame, size_t in_flight) {
  const std::vector<float> sharpen{0, -1, 0, -1, 5, -1, 0, -1, 0};
  const gpud::Tensor taps = device.upload({3, 3}, sharpen).broadcast_to({3, 1, 3, 3});
  Pixels frame(height * width * 3);
  // The daemon compiles its kernels for the first frame, so let that be a blank one.
  const auto send = [&] {
    return halve_and_filter(device.upload({height, width, 3}, frame), taps);
  };
  send().to_vector<uint8_t>();

  std::deque<Result> results;
  int shown = 0;
  Clock::time_point first_shown;
  const auto show_oldest = [&] {
    const Result& oldest = results.front();
    oldest.read.wait();
    if (!isatty(STDOUT_FILENO)) std::fwrite(oldest.pixels.data(), 1, oldest.pixels.size(), stdout);
    std::fflush(stdout);
    results.pop_front();
    if (shown++ == 0) first_shown = Clock::now();
  };
  while (next_frame(frame)) {
    results.emplace_back(send());
    while (!results.empty() && (results.size() >= in_flight || results.front().read.poll())) {
      show_oldest();
    }
  }
  while (!results.empty()) show_oldest();

  const std::chrono::duration<double> taken = Clock::now() - first_shown;
  if (shown > 1) std::fprintf(stderr, "%.1f frames a second\n", (shown - 1) / taken.count());
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::string source = argc > 1 ? argv[1] : "300";
    run(gpud::connect("", argc > 3 ? argv[3] : "auto"),
        source == "-" ? read_from_stdin : test_pattern(std::stoi(source)),
        argc > 2 ? std::stoul(argv[2]) : 4);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "example_camera: %s\n", error.what());
    return 1;
  }
}
