// What a daemon says of its devices, of who is using them, and of a compilation.
#pragma once

#include <gpud/dtype.hpp>

#include <memory>
#include <string>
#include <vector>

namespace gpud {

struct DeviceInfo {
  explicit DeviceInfo(const gpud_device_info& from)
      : id(from.id),
        name(from.name),
        vendor(from.vendor),
        driver(from.driver),
        kind(from.kind),
        state(from.state),
        reason(from.reason),
        kernels(from.kernels),
        note(from.note),
        memory(from.memory),
        max_allocation(from.max_allocation),
        dtypes(from.dtypes),
        is_tuning(from.is_tuning != 0),
        physical_id(from.physical_id),
        max_group_size(from.max_group_size),
        local_memory(from.local_memory),
        max_binding(from.max_binding),
        advertised(from.advertised),
        verified(from.verified),
        withdrawn_count(from.withdrawn_count) {}

  bool supports(DType dtype) const { return (dtypes >> detail::number(dtype) & 1U) != 0; }

  std::string id, name, vendor, driver, kind, state, reason, kernels, note;
  uint64_t memory, max_allocation, dtypes;
  bool is_tuning;
  std::string physical_id;
  uint64_t max_group_size, local_memory, max_binding, advertised, verified, withdrawn_count;
};

struct Unavailable {
  std::string backend, driver, reason;
};

struct Advice {
  std::string subject, cause, command;
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::vector<Unavailable> unavailable;
  std::vector<Advice> advice;
};

struct DeviceUsage {
  std::string id, state;
  uint64_t memory, memory_in_use;
  double load;
  uint64_t queued_ops, restarts, session_count, memory_free, uploaded, downloaded;
};

struct SessionUsage {
  std::string device;
  uint64_t number;
  std::string key, cipher, peer;
  bool is_connected;
  uint64_t memory, queued_ops;
  double seconds;
  std::string owner, op;
};

struct UsageList {
  std::vector<DeviceUsage> devices;
  std::vector<SessionUsage> sessions;
};

struct Build {
  bool succeeded;
  uint32_t registers;
  std::string source, log, format, code;
};

namespace detail {

inline std::vector<Build> builds_in(const std::shared_ptr<gpud_build_list>& list) {
  std::vector<Build> builds;
  while (const gpud_build* from = gpud_build_list_build(list.get(), builds.size())) {
    builds.push_back({from->succeeded != 0,
                      from->registers,
                      from->source,
                      from->log,
                      from->format,
                      {from->code, from->code_size}});
  }
  return builds;
}

}  // namespace detail

}  // namespace gpud
