#include "protocol/transport/address.hpp"

#include <algorithm>
#include <optional>

#include "base/error.hpp"

namespace gpud::core {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr std::string_view scheme = "gpud://";

std::optional<uint16_t> parse_port(std::string_view digits) {
  if (digits.empty() || digits.size() > 5 || digits.find_first_not_of("0123456789") != nowhere) {
    return std::nullopt;
  }
  const int port = std::stoi(std::string(digits));
  if (port > UINT16_MAX) return std::nullopt;
  return static_cast<uint16_t>(port);
}

}  // namespace

Address parse_address(std::string_view address) {
  std::string_view host = address;
  if (host.substr(0, scheme.size()) == scheme) host.remove_prefix(scheme.size());
  std::optional<Key> key;
  if (const size_t at = host.rfind('@'); at != nowhere) {
    key.emplace(host.substr(0, at));
    address = host = host.substr(at + 1);
  }

  std::optional<uint16_t> port = default_port;
  const size_t colon = host.rfind(':');
  if (colon != nowhere && (host.find(':') == colon || host[colon - 1] == ']')) {
    port = parse_port(host.substr(colon + 1));
    host = host.substr(0, colon);
  }
  if (host.size() >= 2 && host.front() == '[' && host.back() == ']') {
    host = host.substr(1, host.size() - 2);
  }
  const bool is_key =
      host != without_keys(host) && host.find_first_not_of("0123456789abcdef") == nowhere;
  if (!port || host.empty() || is_key || host.find_first_of("[]/ ,") != nowhere) {
    fail(ErrorKind::invalid, "'", without_keys(address),
         "' is not an address; use HOST, HOST:PORT, [V6]:PORT or gpud://KEY@HOST:PORT");
  }
  return {std::string(host), *port, key};
}

std::vector<Address> parse_addresses(std::string_view list) {
  std::vector<Address> addresses;
  for (size_t start = 0, end = 0; end != nowhere; start = end + 1) {
    if (addresses.size() == max_daemons)
      fail(ErrorKind::invalid, "a list holds at most ", max_daemons, " addresses");
    end = list.find(',', start);
    std::string_view written = list.substr(start, end - start);
    if (start > 0) written.remove_prefix(std::min(written.find_first_not_of(' '), written.size()));
    if (written == "local" && written != list)
      fail(ErrorKind::invalid, "'local' cannot be one of several addresses");
    Address address = parse_address(written);
    if (!address.key && start > 0 && written.substr(0, scheme.size()) != scheme)
      address.key = addresses.back().key;
    addresses.push_back(std::move(address));
  }
  return addresses;
}

}  // namespace gpud::core
