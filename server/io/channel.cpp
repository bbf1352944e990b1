#include "server/io/channel.hpp"

#include <nlohmann/json.hpp>
#include <poll.h>

namespace gpud::core {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DTypeSet, bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FeatureSet, bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Withdrawal, op, dtype)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Advice, subject, cause, command)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Hardware, uuid, pci_address)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, name, vendor, driver, kind, memory, max_allocation,
                                   dtypes, lacks_f64_transcendentals, is_tuning, kernels, note,
                                   max_group_size, local_memory, max_binding, advertised, verified,
                                   withdrawn)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Preface, device, is_secure, asks_for_kernels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SessionUsage, number, key, cipher, peer, is_connected, memory,
                                   queued_ops, seconds, owner, op)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceUsage, memory_in_use, load, queued_ops, session_count,
                                   sessions, memory_free, uploaded, downloaded)
}  // namespace gpud::core

namespace gpud::core::server {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProbedDevice, identity, info, hardware, remedy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Totals, sessions, resumptions, failed_handshakes, commands,
                                   uploaded_bytes, downloaded_bytes, weight_hits, weight_misses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckReport, done, error, is_withdrawn)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Notice, topic, reason, drivers, devices, remedy, advice, preface,
                                   usage, owner_ids, totals, checks, speed)

bool send_notice(int channel, const Notice& notice, int socket) {
  const auto repair_text = nlohmann::json::error_handler_t::replace;
  return send_parcel(channel, nlohmann::json(notice).dump(-1, ' ', false, repair_text), socket);
}

ChannelReader::ChannelReader(EventLoop& loop, int channel, OnNotice on_notice, Callback on_closed)
    : channel_(channel), on_notice_(std::move(on_notice)) {
  watch_.emplace(loop, channel, [this, on_closed = std::move(on_closed)] {
    if (drain()) return;
    watch_.reset();
    on_closed();
  });
}

bool ChannelReader::drain() {
  for (pollfd state{channel_, POLLIN, 0}; poll(&state, 1, 0) > 0;) {
    std::optional<Parcel> parcel = receive_parcel(channel_);
    if (!parcel) return false;
    Notice notice;
    try {
      nlohmann::json::parse(parcel->text).get_to(notice);
    } catch (const nlohmann::json::exception&) {
      return false;  // a driver has scribbled on the child
    }
    on_notice_(notice, std::move(parcel->socket));
  }
  return true;
}

}  // namespace gpud::core::server
