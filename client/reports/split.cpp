#include "reports/split.hpp"

#include <algorithm>

#include "reports/text.hpp"

namespace gpud::reports {
namespace {

using Spans = std::vector<Span>;

/// In order and apart, as the functions below take them.
Spans merged(Spans spans) {
  std::sort(spans.begin(), spans.end(),
            [](const Span& a, const Span& b) { return a.begin < b.begin; });
  Spans apart;
  for (const Span& span : spans) {
    if (apart.empty() || span.begin > apart.back().end) apart.push_back(span);
    apart.back().end = std::max(apart.back().end, span.end);
  }
  return apart;
}

Spans overlap_of(const Spans& first, const Spans& second) {
  Spans both;
  for (auto a = first.begin(), b = second.begin(); a != first.end() && b != second.end();) {
    const Span shared{std::max(a->begin, b->begin), std::min(a->end, b->end)};
    if (shared.seconds() > 0) both.push_back(shared);
    ++(a->end < b->end ? a : b);
  }
  return both;
}

Spans gaps_in(const Spans& spans, Span whole) {
  Spans gaps{whole};
  for (const Span& span : overlap_of(spans, {whole})) {
    gaps.back().end = span.begin;
    gaps.push_back({span.end, whole.end});
  }
  return gaps;
}

double total_of(const Spans& spans) {
  double seconds = 0;
  for (const Span& span : spans) seconds += span.seconds();
  return seconds;
}

Spans all_waits(const std::vector<Journal>& journals) {
  Spans waits;
  for (const Journal& journal : journals)
    waits.insert(waits.end(), journal.waits.begin(), journal.waits.end());
  return merged(waits);
}

}  // namespace

Span Observation::followed() const {
  Span span = whole;
  for (const Journal& journal : journals) {
    if (journal.is_full && !journal.busy.empty())
      span.end = std::min(span.end, journal.busy.back().end);
  }
  return span;
}

Spans Observation::waits_for_device() const {
  Spans all;
  for (const Journal& journal : journals) {
    const Spans own =
        overlap_of(merged({journal.waits.begin(), journal.waits.end()}), merged(journal.busy));
    all.insert(all.end(), own.begin(), own.end());
    std::copy_if(journal.waits.begin(), journal.waits.end(), std::back_inserter(all),
                 std::mem_fn(&Journal::Wait::is_unanswered));
  }
  return overlap_of(merged(all), {followed()});
}

Spans Observation::waits_for_link() const {
  return overlap_of(all_waits(journals), gaps_in(waits_for_device(), followed()));
}

Split Observation::split() const {
  return {total_of(waits_for_device()), total_of(waits_for_link()),
          total_of(gaps_in(all_waits(journals), followed()))};
}

LinkUse Observation::link() const {
  LinkUse all;
  for (const Journal& journal : journals) {
    all.round_trips += journal.link.round_trips;
    all.bytes_sent += journal.link.bytes_sent;
    all.bytes_received += journal.link.bytes_received;
  }
  return all;
}

std::string describe(const Split& split) {
  const double whole = split.device + split.link + split.client;
  return format_percent(split.device / whole) + " on the device, " +
         format_percent(split.link / whole) + " on the link and " +
         format_percent(split.client / whole) + " in the client";
}

}  // namespace gpud::reports
