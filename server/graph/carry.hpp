#pragma once

#include <optional>

#include "server/graph/node.hpp"

namespace gpud::core::server {

/// Restates the work of `guest`, a Map, over the axes of `host`, which may have some split for it.
///
/// One of the two writes a tensor and the other reads it, as `in_guest` and `in_host`. At each of
/// the host's elements, the result does what the guest does where it touches the same element of
/// that tensor. `in_guest` does not overlap itself. Nothing if no strides can say so.
std::optional<Elementwise> carry(const Node& guest, const Layout& in_guest, Node& host,
                                 Layout in_host);

}  // namespace gpud::core::server
