#include "server/runtime/reports.hpp"

namespace gpud::core::server {
namespace {

constexpr uint64_t first_page_size = 4 * kibibyte;

/// Each is twice the one before, so together they hold thousands of runs' reports.
constexpr size_t most_pages = 10;

}  // namespace

Reports::Position Reports::make_room(uint64_t size) {
  if (!pages_.empty() && pages_.back().used == 0 && pages_.back().size < size) pages_.pop_back();
  if (pages_.empty() || pages_.back().used + size > pages_.back().size) {
    const uint64_t page_size = std::max(size, first_page_size << pages_.size());
    pages_.push_back({pool_.allocate(page_size), page_size});
  }
  return {pages_.size() - 1, pages_.back().used};
}

void Reports::note_used(Position position, uint64_t size) {
  pages_[position.page].used = position.offset + size;
}

bool Reports::is_crowded() const {
  return pages_.size() >= most_pages;
}

void Reports::fetch() {
  for (Page& page : pages_) {
    page.fetched.resize(page.used);
    read_in_pieces(device_, *page.block, {page.fetched.data(), page.fetched.size()});
  }
}

const std::byte* Reports::bytes_at(Position position) const {
  return pages_[position.page].fetched.data() + position.offset;
}

void Reports::clear(bool keeps_room) {
  if (keeps_room && !pages_.empty()) {
    std::swap(pages_.front(), *std::ranges::max_element(pages_, {}, &Page::size));
    pages_.front().used = 0;
  }
  pages_.resize(keeps_room ? std::min<size_t>(pages_.size(), 1) : 0);
}

}  // namespace gpud::core::server
