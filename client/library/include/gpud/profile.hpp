// Where the device's time went.
#pragma once

#include <gpud/session.hpp>

#include <ostream>
#include <string>
#include <vector>

namespace gpud {

struct LaunchOp {
  std::string name;
  uint64_t command;
};

struct LaunchTensor {
  DType dtype;
  Shape shape;
  bool is_output;
};

struct Launch {
  std::string kernel;
  double seconds;
  bool is_recorded;
  Shape shape;
  std::vector<LaunchOp> ops;
  std::vector<LaunchTensor> tensors;
};

struct Profile {
  std::vector<Launch> launches;
  uint64_t omitted_launches = 0;
  double omitted_seconds = 0;
  std::string table;
  std::string journal;

  friend std::ostream& operator<<(std::ostream& out, const Profile& profile) {
    return out << profile.table;
  }
};

inline void begin_profile(const Session& session) {
  detail::check(gpud_profile_begin(session.get()));
}

inline Profile end_profile(const Session& session) {
  const auto handle = detail::create(gpud_profile_free, gpud_profile_end, session.get());
  Profile profile;
  while (const gpud_launch* from = gpud_profile_launch(handle.get(), profile.launches.size())) {
    Launch& launch = profile.launches.emplace_back(Launch{from->kernel,
                                                          from->seconds,
                                                          from->is_recorded != 0,
                                                          {from->shape, from->shape + from->rank},
                                                          {},
                                                          {}});
    for (size_t i = 0; i < from->op_count; ++i)
      launch.ops.push_back({from->ops[i].name, from->ops[i].command});
    for (size_t i = 0; i < from->tensor_count; ++i) {
      const gpud_launch_tensor& tensor = from->tensors[i];
      launch.tensors.push_back(
          {DType{tensor.dtype}, {tensor.shape, tensor.shape + tensor.rank}, tensor.is_output != 0});
    }
  }
  profile.omitted_launches = gpud_profile_omitted(handle.get(), &profile.omitted_seconds);
  profile.table = gpud_profile_table(handle.get());
  profile.journal = gpud_profile_journal(handle.get());
  return profile;
}

/// Of what `body()` does on the session.
template <class Body>
Profile profile(const Session& session, const Body& body) {
  begin_profile(session);
  try {
    body();
  } catch (...) {
    gpud_profile_end(session.get(), nullptr);
    throw;
  }
  return end_profile(session);
}

}  // namespace gpud
