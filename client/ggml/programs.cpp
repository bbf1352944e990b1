#include "programs.hpp"

#include <algorithm>

namespace gpud::ggml {
namespace {

// Within the library's limits. An entry has two programs, and an instruction may take two nodes.
constexpr ptrdiff_t most_arguments = 256;
constexpr size_t most_instructions = 1 << 14;
constexpr size_t most_entries = 256;

std::vector<Tensor> tensors_of(const std::vector<Place>& places, const std::vector<bool>& wanted) {
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < places.size(); ++i) {
    if (wanted[i]) tensors.push_back(places[i].tensor());
  }
  return tensors;
}

std::vector<Tensor> tensors_of(const std::vector<Place>& places) {
  return tensors_of(places, std::vector(places.size(), true));
}

}  // namespace

bool Programs::Recording::takes(const std::vector<Place>& others) const {
  for (size_t i = 0; i < places.size(); ++i) {
    if (!is_argument[i] && !(places[i] == others[i])) return false;
  }
  return true;
}

void Programs::run(const Script& script) {
  if (script.instructions.empty() || script.instructions.size() > most_instructions) {
    script.run(session_, tensors_of(script.places));
    return;
  }
  const Recording& recording = recording_for(entry_for(script), script);
  recording.program.replay(tensors_of(script.places, recording.is_argument));
}

void Programs::forget(const Tensor* memory) {
  const auto uses_it = [&](const std::vector<Place>& places) {
    return std::any_of(places.begin(), places.end(),
                       [&](const Place& place) { return place.memory == memory; });
  };
  entries_.remove_if([&](const Entry& entry) {
    return uses_it(entry.last_places) || (entry.exact && uses_it(entry.exact->places)) ||
           (entry.general && uses_it(entry.general->places));
  });
}

Programs::Entry& Programs::entry_for(const Script& script) {
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return entry.instructions == script.instructions;
  });
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
    return entries_.front();
  }
  size_t total = script.instructions.size();
  size_t count = 1;
  entries_.remove_if([&](const Entry& entry) {
    return (total += entry.instructions.size()) > most_instructions || ++count > most_entries;
  });
  return entries_.emplace_front(Entry{script.instructions});
}

// llama.cpp's places stand still for hundreds of tokens, and an exact program costs nothing to
// call. Some of whisper.cpp's move at every token, and those become arguments.
const Programs::Recording& Programs::recording_for(Entry& entry, const Script& script) {
  const std::vector<Place> before = std::exchange(entry.last_places, script.places);
  const bool had_settled = std::exchange(entry.has_settled, before == script.places);
  if (entry.exact && entry.exact->takes(script.places)) return *entry.exact;

  const std::vector none(script.places.size(), false);
  const bool is_moving = !before.empty() && !entry.has_settled;
  if (is_moving && entry.general && entry.general->takes(script.places)) return *entry.general;
  if (is_moving && !had_settled) {
    std::vector<bool> moves = entry.general ? entry.general->is_argument : none;
    const std::vector<Place>& known = entry.general ? entry.general->places : before;
    for (size_t i = 0; i < moves.size(); ++i)
      moves[i] = moves[i] || !(known[i] == script.places[i]);
    if (std::count(moves.begin(), moves.end(), true) <= most_arguments) {
      entry.general.reset();
      return entry.general.emplace(record(script, std::move(moves)));
    }
  }
  entry.exact.reset();
  return entry.exact.emplace(record(script, none));
}

Programs::Recording Programs::record(const Script& script, std::vector<bool> is_argument) {
  Program program(session_, tensors_of(script.places, is_argument),
                  [&](const std::vector<Tensor>& placeholders) {
                    std::vector<Tensor> tensors = tensors_of(script.places);
                    auto next = placeholders.begin();
                    for (size_t i = 0; i < tensors.size(); ++i) {
                      if (is_argument[i]) tensors[i] = *next++;
                    }
                    script.run(session_, tensors);
                  });
  return {script.places, std::move(is_argument), std::move(program)};
}

}  // namespace gpud::ggml
