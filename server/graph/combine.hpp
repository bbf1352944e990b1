#pragma once

// The two ways to make one node of a producer and a consumer. Neither looks at other nodes, nor
// at what a device can launch.

#include <optional>

#include "server/graph/node.hpp"

namespace gpud::core::server {

/// Both nodes' work, with all their stores. One of them is a Map, and each element that `producer`
/// stores in `storage` is loaded by exactly one of `consumer`'s. Nothing if that is not so.
std::optional<Node> merged(const Node& producer, const Node& consumer, StorageId storage);

/// The consumer, but computing what it loaded from `storage` as `producer`, a Map, does. It may
/// compute an element many times, or never. Nothing if it loads what the producer did not store.
std::optional<Node> inlined(const Node& producer, const Node& consumer, StorageId storage);

/// Whether no thread of the node's launch could write what another reads or writes.
bool is_free_of_races(const Node& node);

}  // namespace gpud::core::server
