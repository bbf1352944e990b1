#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <utility>

namespace gpud::core {

/// A map that forgets the entries used longest ago, to keep their total weight within a capacity.
template <class Key, class Value>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  size_t size() const { return entries_.size(); }
  bool is_full() const { return weight_ >= capacity_; }
  bool contains(const Key& key) const { return entries_.contains(key); }

  /// Counts as a use. Null if the key is absent.
  Value* find(const Key& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    by_age_.splice(by_age_.end(), by_age_, found->second.place);
    return &found->second.value;
  }

  /// The key must be absent. The new entry is kept even if it alone is past the capacity.
  Value& insert(Key key, Value value, size_t weight = 1) {
    while (!by_age_.empty() && weight_ + weight > capacity_) erase(*by_age_.front());
    auto& [stored_key, entry] =
        *entries_.emplace(std::move(key), Entry{std::move(value), weight, {}}).first;
    entry.place = by_age_.insert(by_age_.end(), &stored_key);
    weight_ += weight;
    return entry.value;
  }

  void erase(const Key& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return;
    weight_ -= found->second.weight;
    by_age_.erase(found->second.place);
    entries_.erase(found);
  }

  template <class Predicate>
  void erase_if(const Predicate& is_unwanted) {
    for (auto next = by_age_.begin(); next != by_age_.end();) {
      const Key& key = **next++;
      if (is_unwanted(key)) erase(key);
    }
  }

  template <class Visitor>
  void for_each(const Visitor& visit) const {
    for (const auto& [key, entry] : entries_) visit(entry.value);
  }

  void clear() { *this = LruCache(capacity_); }

 private:
  struct Entry {
    Value value;
    size_t weight;
    typename std::list<const Key*>::iterator place;
  };

  size_t capacity_;
  size_t weight_ = 0;
  std::map<Key, Entry> entries_;
  std::list<const Key*> by_age_;
};

}  // namespace gpud::core
