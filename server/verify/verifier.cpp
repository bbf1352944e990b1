#include "server/verify/verifier.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace gpud::core::server {
namespace {

constexpr std::array<std::pair<Op, DType>, 10> self_test_steps{{{Op::multiply, DType::f32},
                                                                {Op::sum, DType::f32},
                                                                {Op::softmax, DType::f32},
                                                                {Op::matmul, DType::f32},
                                                                {Op::multiply, DType::f16},
                                                                {Op::matmul, DType::f16},
                                                                {Op::multiply, DType::bf16},
                                                                {Op::multiply, DType::f64},
                                                                {Op::multiply, DType::i64},
                                                                {Op::multiply, DType::u64}}};

constexpr std::array<std::pair<Feature, DType>, 4> dtype_features{{{Feature::f16, DType::f16},
                                                                   {Feature::bf16, DType::bf16},
                                                                   {Feature::f64, DType::f64},
                                                                   {Feature::i64, DType::i64}}};

constexpr size_t max_faults_in_advice = 8;

std::string outcome_of(const Fault& fault) {
  return fault.error +
         (fault.is_withdrawn ? "; it is withdrawn" : "; the portable kernel serves instead");
}

}  // namespace

Verifier::Verifier(const Settings& settings, const Assignment& assignment, OpenDevice& open)
    : assignment_(assignment),
      open_(open),
      file_(std::filesystem::path(settings.state_dir) / "verified", open.info) {
  file_.load([this](const nlohmann::json& fields) { take(fields); });
  if (settings.skips_self_test) return;
  if (!has_passed_) self_test();
  tested_ = open.info.dtypes;
}

void Verifier::self_test() {
  for (const auto& [op, dtype] : self_test_steps) {
    if (!open_.info.dtypes.contains(dtype) || dropped_.contains(dtype)) continue;
    const std::optional<Fault> fault = check(op, dtype, open_.limits, true);
    if (!fault) continue;
    const std::string cause =
        text("it failed its self-test of ", info(op).name, " in ", dtype, ": ", fault->error);
    if (fault->is_withdrawn && dtype == DType::f32) fail(ErrorKind::unavailable, cause);
    log(LogLevel::warning, cause);
    if (fault->is_withdrawn) {
      dropped_[dtype] = cause;
    } else {
      faults_[{op, dtype}] = *fault;
    }
  }
  test_decoding();
  open_.pool.trim();
  has_passed_ = dropped_.empty();
  if (has_passed_) checks_done_ = 0;  // an earlier checker passed over what was dropped then
  save();
}

// The decoders rely on f16 subnormals, which Vulkan lets a GPU flush to zero.
void Verifier::test_decoding() {
  if (assignment_.backend != "vulkan" || open_.info.kind == DeviceKind::software) return;
  const std::optional<Fault> fault = check(Op::dequantize, DType::q4_0, open_.limits, true);
  if (!fault) return;
  const std::string cause = "it failed its self-test of decoding blocks: " + fault->error;
  log(LogLevel::warning, cause);
#define GPUD_ROW(name, ...) dropped_[DType::name] = cause;
  GPUD_QUANTIZED_DTYPES(GPUD_ROW)
#undef GPUD_ROW
}

std::optional<Error> Verifier::verify(Op op, DType dtype, const Limits& limits) {
  try {
    if (dropped_.contains(dtype)) fail(ErrorKind::wrong_result, dropped_[dtype]);
    const std::optional<Fault> fault = check(op, dtype, limits, false);
    note(op, dtype, fault);
    if (!fault) return std::nullopt;
    return Error(ErrorKind::wrong_result, outcome_of(*fault));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::state_lost) throw;
    return error;
  }
}

void Verifier::hear(const CheckReport& report) {
  {
    const std::lock_guard lock(mutex_);
    if (report.done <= checks_done_) return;
    checks_done_ = report.done;
  }
  if (report.error.empty()) {
    save();
  } else {
    const auto [op, dtype] = all_checks().at(report.done - 1);
    note(op, dtype, Fault{report.error, report.is_withdrawn});
  }
}

uint64_t Verifier::checks_done() const {
  const std::lock_guard lock(mutex_);
  return checks_done_;
}

void Verifier::note(Op op, DType dtype, const std::optional<Fault>& fault) {
  {
    const std::lock_guard lock(mutex_);
    if (faults_.erase({op, dtype}) == 0 && !fault) return;
    if (fault) faults_[{op, dtype}] = *fault;
  }
  ++revision_;
  save();
  if (fault)
    log(LogLevel::warning, info(op).name, " is wrong in ", dtype, ": ", outcome_of(*fault));
}

std::optional<Fault> Verifier::check(Op op, DType dtype, const Limits& limits, bool quick) {
  DTypeSet offered = open_.info.dtypes;
  for (const auto& [dropped, why] : dropped_) offered.set(dropped, false);
  return find_fault(assignment_, open_, offered, op, dtype, limits, quick);
}

void Verifier::amend(DeviceInfo& info, const Tuning& kernels) const {
  for (const auto& [dtype, why] : dropped_) info.dtypes.set(dtype, false);
  DTypeSet sound{tested_.bits & info.dtypes.bits};
  for (const auto& [feature, dtype] : dtype_features)
    info.verified.set(feature, sound.contains(dtype));

  sound.bits &= ~portable_dtypes().bits;
  info.verified.set(Feature::matrix_units, std::ranges::any_of(kernels, [&](const auto& choice) {
                      return choice.second.uses_matrix_units && sound.contains(choice.first.dtype);
                    }));

  const std::lock_guard lock(mutex_);
  info.withdrawn.clear();
  for (const auto& [key, fault] : faults_) {
    if (fault.is_withdrawn) info.withdrawn.push_back({key.first, key.second});
  }
}

DTypeSet Verifier::portable_dtypes() const {
  const std::lock_guard lock(mutex_);
  DTypeSet dtypes;
  for (const auto& [key, fault] : faults_) {
    if (fault.is_withdrawn) continue;
    const bool is_float = info(key.second).category == Category::floating;
    dtypes.set(key.second, true);
    if (!is_float && !is_quantized(key.second) && key.first != Op::matmul)
      dtypes.set(DType::f32, true);  // it is computed in that
  }
  return dtypes;
}

std::vector<Advice> Verifier::advice() const {
  std::vector<Advice> all;
  all.reserve(dropped_.size());
  const std::string& id = open_.info.id;
  for (const auto& [dtype, why] : dropped_) all.push_back({id, why, remedy::upgrade_drivers});
  const std::lock_guard lock(mutex_);
  for (const auto& [key, fault] : faults_) {
    if (all.size() >= max_faults_in_advice) break;
    const std::string_view op = info(key.first).name;
    all.push_back(
        {id,
         text(op, " in ", key.second,
              fault.is_withdrawn ? " is withdrawn: " : " uses the slower portable kernel: ",
              fault.error),
         text("gpuctl verify ", op, " --device ", id,
              "  # tries it again; if it crashed, restart gpud first")});
  }
  return all;
}

void Verifier::take(const nlohmann::json& fields) {
  Faults faults;
  for (const nlohmann::json& entry : fields.at("faults")) {
    const Op op = find_op(entry.at("op").get<std::string>()).value();
    const DType dtype = find_dtype(entry.at("dtype").get<std::string>()).value();
    faults[{op, dtype}] = {entry.at("error"), entry.at("is_withdrawn")};
  }
  has_passed_ = fields.at("passed_self_test");
  checks_done_ = fields.value("checks_done", uint64_t{0});
  faults_ = std::move(faults);
}

void Verifier::save() {
  // A stray write of one owner's kernel must not withdraw an op for everyone.
  if (!assignment_.owner_id.empty()) return;
  const std::lock_guard lock(mutex_);
  auto faults = nlohmann::json::array();
  for (const auto& [key, fault] : faults_) {
    faults.push_back({{"op", info(key.first).name},
                      {"dtype", text(key.second)},
                      {"error", fault.error},
                      {"is_withdrawn", fault.is_withdrawn}});
  }
  file_.save(
      {{"passed_self_test", has_passed_}, {"checks_done", checks_done_}, {"faults", faults}});
}

}  // namespace gpud::core::server
