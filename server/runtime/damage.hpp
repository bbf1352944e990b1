#pragma once

#include <map>
#include <memory>

#include "protocol/tensor/view.hpp"

namespace gpud::core::server {

/// One failed command's error. Everything that it spoils shares the pointer.
using Failure = std::shared_ptr<const Error>;

/// Which bytes of a buffer hold no result because a command failed. For views of very many
/// pieces it may blame the gaps too, but it never blames too few bytes. A call looks only at what
/// earlier calls left near its own bytes.
class Damage {
 public:
  void mark(const View& view, const Failure& failure);

  /// The view's elements have been overwritten.
  void repair(const View& view);

  /// Null if the view is sound.
  Failure find(const View& view) const;

  bool empty() const { return exact_.size() == 0 && scattered_.empty(); }

 private:
  /// Disjoint ranges of bytes, each with its failure. Neighbours with one failure are one range.
  class Ranges {
   public:
    size_t size() const { return by_start_.size(); }
    void add(ByteRange bytes, const Failure& failure);
    void remove(ByteRange bytes);
    Failure find(ByteRange bytes) const;

    /// Makes them one range, with the gaps between them. There is at least one.
    void join();

   private:
    struct Rest {
      uint64_t end;
      Failure failure;
    };
    std::map<uint64_t, Rest> by_start_;
  };

  /// A view with too many runs to list. What is left of its footprint stands for it.
  struct Scattered {
    View layout;
    Ranges footprint;
    Failure failure;
  };

  /// No scattered view that starts before this reaches the byte.
  uint64_t earliest_reaching(uint64_t byte) const { return byte - std::min(byte, widest_); }

  void bound_memory();

  Ranges exact_;
  std::multimap<uint64_t, Scattered> scattered_;  // by their first byte
  size_t scattered_ranges_ = 0;                   // in all their footprints
  uint64_t widest_ = 0;                           // of those footprints
};

}  // namespace gpud::core::server
