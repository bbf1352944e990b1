#include "client/library/session/measuring.hpp"

#include <algorithm>

namespace gpud::core::client {
namespace {

constexpr size_t least_rounds = 3;
constexpr size_t most_rounds = 1000;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// `round` gives its own time.
gpud_timing repeat(double seconds, const std::function<double()>& round) {
  std::vector<double> times;
  const Clock::time_point start = Clock::now();
  while (times.size() < least_rounds ||
         (times.size() < most_rounds && seconds_since(start) < seconds)) {
    times.push_back(round());
  }
  std::sort(times.begin(), times.end());
  const size_t quarter = times.size() / 4;
  return {times[times.size() / 2], times[times.size() - 1 - quarter] - times[quarter],
          times.size()};
}

gpud_timing repeat_on_host_clock(double seconds, const std::function<void()>& action) {
  return repeat(seconds, [&] {
    const Clock::time_point start = Clock::now();
    action();
    return seconds_since(start);
  });
}

size_t host_size(const Tensor& tensor) {
  const uint64_t size = tensor.scalar ? 0 : byte_count(tensor.view.dtype, tensor.view.shape);
  if (size > SIZE_MAX) fail(ErrorKind::out_of_memory, "a tensor is too large for this host");
  return static_cast<size_t>(size);
}

/// The session's timing is on while it lives.
class DeviceClock {
 public:
  explicit DeviceClock(const std::shared_ptr<Session>& session) : session_(session) {
    session->submit(SetTiming{true});
  }
  DeviceClock(const DeviceClock&) = delete;
  DeviceClock& operator=(const DeviceClock&) = delete;
  ~DeviceClock() { session_->defer(SetTiming{false}); }

  double seconds(Counter counter) const {
    return static_cast<double>(read_counter(session_, counter)) / 1e9;
  }

 private:
  const std::shared_ptr<Session>& session_;
};

void require_measurable(Session& session, double seconds) {
  if (!(seconds >= 0)) fail(ErrorKind::invalid, "the seconds to measure for must be 0 or more");
  if (session.recording())
    fail(ErrorKind::invalid, "nothing can be measured while a program is being recorded");
}

void time_device(const std::shared_ptr<Session>& session, const std::function<void()>& run,
                 double seconds, gpud_measurement& result) {
  const DeviceClock clock(session);
  const double compiled_before = clock.seconds(Counter::compile_nanoseconds);
  run();
  synchronise(session);
  result.compile_seconds = clock.seconds(Counter::compile_nanoseconds) - compiled_before;

  const uint64_t launches_before = read_counter(session, Counter::launches);
  double total = clock.seconds(Counter::device_nanoseconds);
  result.device = repeat(seconds, [&] {
    run();
    const double before = std::exchange(total, clock.seconds(Counter::device_nanoseconds));
    return total - before;
  });
  result.launches =
      (read_counter(session, Counter::launches) - launches_before) / result.device.rounds;
  synchronise(session);
}

// The uploads go to tensors of their own, which leaves the inputs as they are.
void time_transfers(const Call& call, size_t weights, const Tensor& output, double seconds,
                    gpud_measurement& result) {
  std::vector<Tensor> copies;
  size_t largest = host_size(output);
  for (size_t i = 0; i + weights < call.inputs.size(); ++i) {
    const Tensor& input = call.inputs[i];
    if (!input.scalar)
      copies.push_back(allocate(input.session, input.view.dtype, input.view.shape));
    largest = std::max(largest, host_size(input));
  }
  std::vector<std::byte> host(largest, std::byte{1});
  const auto upload_all = [&] {
    for (const Tensor& copy : copies) write(copy, {host.data(), host_size(copy)}, copy.view.dtype);
  };
  const auto download = [&] { begin_read(output, {host.data(), host_size(output)}).wait(); };

  result.upload = repeat_on_host_clock(seconds, [&] {
    upload_all();
    synchronise(output.session);
  });
  result.download = repeat_on_host_clock(seconds, download);
  result.end_to_end = repeat_on_host_clock(seconds, [&] {
    upload_all();
    compute_into(call, output);
    download();
  });
}

}  // namespace

gpud_measurement measure(const Call& call, double seconds, bool with_transfers, size_t weights) {
  if (weights > call.inputs.size())
    fail(ErrorKind::invalid, "a call of ", call.inputs.size(), " inputs has no ", weights,
         " weights");
  const Signature signature = signature_of(call);
  const std::shared_ptr<Session>& session = call.inputs[0].session;
  require_measurable(*session, seconds);
  const Tensor output = allocate(session, signature.result_dtype, signature.result_shape);

  gpud_measurement result{};
  for (const Tensor& input : call.inputs) {
    if (!input.scalar) result.input_bytes += byte_count(input.view.dtype, input.view.shape);
  }
  result.output_bytes = byte_count(output.view.dtype, output.view.shape);
  const double share = with_transfers ? seconds / 4 : seconds;
  time_device(session, [&] { compute_into(call, output); }, share, result);
  if (with_transfers) time_transfers(call, weights, output, share, result);
  return result;
}

gpud_measurement measure(const KernelCall& call, double seconds) {
  require_measurable(*call.kernel->session, seconds);
  gpud_measurement result{};
  time_device(call.kernel->session, [&] { call.run(); }, seconds, result);
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const View& view = call.inputs[i].view;
    const bool is_written = call.kernel->defined.signature.writes_input(i);
    if (!call.inputs[i].scalar)
      (is_written ? result.output_bytes : result.input_bytes) += byte_count(view.dtype, view.shape);
  }
  return result;
}

}  // namespace gpud::core::client
