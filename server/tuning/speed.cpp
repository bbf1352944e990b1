#include "server/tuning/speed.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <ctime>

#include "server/state/device_record.hpp"
#include "server/trials/runner.hpp"
#include "server/trials/trials.hpp"

namespace gpud::core::server {
namespace {

/// Beside a run this long, the wait for a turn on a GPU that other programs use is small.
constexpr double long_enough_seconds = 0.04;

/// The device may have been busy, so a start this long after the last measurement makes another.
constexpr int64_t seconds_between_measurements = int64_t{24} * 60 * 60;

/// One op on square matrices.
class TimedOp {
 public:
  TimedOp(OpenDevice& open, Op op)
      : runner_(*open.device, open.info, open.pool, open.limits), op_(op) {}

  /// Makes the matrices larger, and then puts more ops in a run, until a run takes long enough.
  /// Gives their side, and the seconds for one op.
  std::pair<int64_t, double> measure(int64_t longest_side) {
    int64_t side = 128;
    resize(side);
    for (int64_t ops = 1;;) {
      if (const double seconds = seconds_for(ops); seconds >= long_enough_seconds)
        return {side, seconds / static_cast<double>(ops)};
      if (2 * side <= longest_side) {
        resize(side *= 2);
      } else {
        ops *= 2;
      }
    }
  }

 private:
  /// A cold device and other work only ever slow a run down, so a long one is tried again.
  double seconds_for(int64_t ops) {
    double fastest = HUGE_VAL;
    for (int run = 0; run < 3 && fastest >= long_enough_seconds; ++run) {
      fastest = std::min(fastest, runner_.device.time_on_host([&] {
        for (int64_t op = 0; op < ops; ++op) runner_.run(job_.value());
      }));
    }
    return fastest;
  }

  void resize(int64_t side) {
    const auto ones = [&] { return runner_.filled(DType::f32, {side, side}, 1); };
    job_.reset();
    runner_.run(job_.emplace(runner_.prepare(op_, {ones(), ones()})));
  }

  Runner runner_;
  Op op_;
  std::optional<Runner::Job> job_;
};

struct MeasuredRates {
  double gflops = 0;
  double gigabytes_per_second = 0;
  int64_t unix_time = 0;  // of the last measurement
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MeasuredRates, gflops, gigabytes_per_second, unix_time)

/// Other work only ever slows a device down, so each rate is the best that it has shown.
MeasuredRates measure_rates(OpenDevice& open, const MeasuredRates& earlier) {
  // Three matrices take at most a tenth of the device's memory.
  const auto roomiest =
      static_cast<int64_t>(std::sqrt(static_cast<double>(open.info.memory) / 120));
  const auto billions_a_second = [&](Op op, int64_t longest_side, double power) {
    const auto [side, seconds] = TimedOp(open, op).measure(std::min(longest_side, roomiest));
    return std::pow(side, power) / seconds / 1e9;
  };
  return {std::max(earlier.gflops, 2 * billions_a_second(Op::matmul, 2048, 3)),
          std::max(earlier.gigabytes_per_second,
                   3 * sizeof(float) * billions_a_second(Op::add, 4096, 2)),
          std::time(nullptr)};
}

}  // namespace

double speed_of(const Settings& settings, const Assignment& assignment, OpenDevice& open) {
  DeviceRecord record(std::filesystem::path(settings.state_dir) / "speed", open.info);
  MeasuredRates rates;
  record.load([&](const nlohmann::json& fields) { rates = fields.get<MeasuredRates>(); });
  const int64_t now = std::time(nullptr);
  if (rates.gflops <= 0 || rates.gigabytes_per_second <= 0 || rates.unix_time > now ||
      rates.unix_time < now - seconds_between_measurements) {
    const std::optional<Error> error =
        run_trial(assignment, "measuring its speed", [&] { rates = measure_rates(open, rates); });
    open.pool.trim();
    if (error) {
      log(LogLevel::warning, "its speed could not be measured: ", error->what());
    } else {
      record.save(rates);
    }
  }
  return std::sqrt(std::max(rates.gflops * rates.gigabytes_per_second, 0.0));
}

}  // namespace gpud::core::server
