// Errors and dtypes.

#include <cstring>

#include "client/library/api/boundary.hpp"
#include "client/library/connection/steps.hpp"

using namespace gpud::core;
using namespace gpud::core::client;

namespace {

static_assert(GPUD_ERROR_CANCELLED == static_cast<int>(ErrorKind::cancelled) + 1);
static_assert(GPUD_U64 == static_cast<int>(DType::u64));
static_assert(GPUD_FEATURE_MATRIX_UNITS == static_cast<int>(Feature::matrix_units));
static_assert(GPUD_MAX_RANK == max_rank);

/// Fixed, so that reporting a lack of memory needs none.
thread_local std::array<char, 2048> last_error{};
thread_local const char* last_step = "";

bool is_dtype(gpud_dtype dtype) {
  return dtype >= 0 && dtype < 64 && DTypeSet::all().contains(static_cast<DType>(dtype));
}

}  // namespace

gpud_status gpud::core::client::report(const std::exception& exception) noexcept {
  const auto* error = dynamic_cast<const Error*>(&exception);
  const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&exception) != nullptr;
  const bool needs_advice =
      error && error->kind() == ErrorKind::state_lost && !std::strstr(exception.what(), "again");
  std::snprintf(last_error.data(), last_error.size(), "%s%s",
                lacks_memory ? "out of host memory" : exception.what(),
                needs_advice ? "; this session has ended, so connect again" : "");
  const auto* unreached = dynamic_cast<const StepError*>(&exception);
  last_step = unreached ? unreached->step : "";
  if (dynamic_cast<const Interrupted*>(&exception)) return GPUD_ERROR_INTERRUPTED;
  if (error) return static_cast<gpud_status>(error->kind()) + 1;
  return lacks_memory ? GPUD_ERROR_OUT_OF_MEMORY : GPUD_ERROR_INTERNAL;
}

const char* gpud_feature_name(gpud_feature feature) {
  constexpr std::array<const char*, 5> names{"f16", "bf16", "f64", "i64", "matrix_units"};
  return static_cast<size_t>(feature) < names.size() ? names[static_cast<size_t>(feature)]
                                                     : nullptr;
}

const char* gpud_version() {
  return GPUD_VERSION;
}

const char* gpud_last_error_step() {
  return last_step;
}

const char* gpud_last_error() {
  return last_error.data();
}

const char* gpud_status_name(gpud_status status) {
  constexpr std::array<const char*, GPUD_ERROR_CANCELLED + 1> names{
      "ok",         "invalid",  "unsupported", "out_of_memory", "unavailable", "timeout",
      "state_lost", "protocol", "internal",    "wrong_result",  "denied",      "cancelled"};
  if (status == GPUD_ERROR_INTERRUPTED) return "interrupted";
  return static_cast<size_t>(status) < names.size() ? names[status] : "unknown";
}

gpud_interrupt_check gpud_set_interrupt_check(gpud_interrupt_check check) {
  return exchange_interrupt_check(check);
}

const char* gpud_dtype_name(gpud_dtype dtype) {
  return is_dtype(dtype) ? info(static_cast<DType>(dtype)).name.data() : nullptr;
}

size_t gpud_dtype_size(gpud_dtype dtype) {
  return is_dtype(dtype) ? static_cast<size_t>(size_of(static_cast<DType>(dtype))) : 0;
}

gpud_dtype gpud_promote_dtypes(gpud_dtype a, gpud_dtype b) {
  if (!is_dtype(a) || !is_dtype(b)) return a;
  return static_cast<gpud_dtype>(promote(static_cast<DType>(a), static_cast<DType>(b)));
}

size_t gpud_dtype_block_length(gpud_dtype dtype) {
  return is_dtype(dtype) ? static_cast<size_t>(info(static_cast<DType>(dtype)).block_length) : 0;
}

gpud_status gpud_convert(gpud_dtype from_dtype, const void* from, gpud_dtype to_dtype, void* to,
                         size_t count) {
  return guard([&] {
    convert(dtype_from_number(from_dtype),
            static_cast<const std::byte*>(required(from, count, "from")),
            dtype_from_number(to_dtype), static_cast<std::byte*>(required(to, count, "to")), count);
  });
}
