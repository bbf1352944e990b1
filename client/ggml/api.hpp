#pragma once

// The functions of the ggml that loaded the plugin. They are found by name, so that the plugin
// links with no ggml, and one that is missing gives an exception.

#include <array>
#include <memory>

#include "abi.hpp"

namespace gpud::ggml {

/// Must come first. `caller` is an address in the code that loads the plugin, whose libraries a
/// language binding may have kept out of the program's global scope.
void find_ggml(const void* caller);

void* function_named(const char* name);

/// For a call that is made once or twice. The arguments must have its parameters' exact types.
template <class Result = void, class... Arguments>
Result call_named(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(function_named(name))(arguments...);
}

template <class Signature>
class Function {
 public:
  explicit Function(const char* name)
      : address_(reinterpret_cast<Signature*>(function_named(name))) {}

  template <class... Arguments>
  auto operator()(Arguments... arguments) const {
    return address_(arguments...);
  }

 private:
  Signature* address_;
};

struct Api {
  /// For a unary op or a gated unit, the name of its function.
  Function<const char*(const ggml_tensor*)> op_name{"ggml_op_desc"};
  Function<const char*(const ggml_tensor*)> name{"ggml_get_name"};
  Function<const char*(ggml_op)> family_name{"ggml_op_name"};
  Function<const char*(ggml_type)> type_name{"ggml_type_name"};
  Function<int64_t(ggml_type)> block_length{"ggml_blck_size"};
  Function<size_t(ggml_type)> block_size{"ggml_type_size"};

  /// From a tensor's first byte to its last.
  Function<size_t(const ggml_tensor*)> span{"ggml_nbytes"};
  Function<bool(const ggml_tensor*)> is_contiguous{"ggml_is_contiguous"};
  Function<void(const ggml_tensor*, void*, size_t, size_t)> read{"ggml_backend_tensor_get"};
  Function<void(const ggml_tensor*, const void*, size_t, size_t)> write{"ggml_backend_tensor_set"};

  Function<ggml_backend_buffer*(ggml_backend_buffer_type*, size_t)> allocate{
      "ggml_backend_buft_alloc_buffer"};
  Function<void(ggml_backend_buffer*)> free_buffer{"ggml_backend_buffer_free"};
  Function<size_t(ggml_backend_buffer*)> buffer_size{"ggml_backend_buffer_get_size"};
  Function<ggml_backend_buffer_usage(ggml_backend_buffer*)> usage{"ggml_backend_buffer_get_usage"};
  Function<ggml_backend_buffer_type*(ggml_backend_buffer*)> buffer_type{
      "ggml_backend_buffer_get_type"};

  Function<void(int, int, float, float, float, float*)> yarn_ramp{"ggml_rope_yarn_corr_dims"};
};

const Api& api();

/// Major, minor and patch. They are zeros if ggml gives something else.
using Version = std::array<int, 3>;
Version running_version();

/// Null if the program has not loaded that backend.
ggml_backend_device* cpu_device();

/// Holds a few tensors and graphs of the plugin's own making, but not their values.
class Scratch {
 public:
  Scratch();

  /// Calls one of ggml's functions that makes a tensor or a node, as call_named() does.
  template <class... Arguments>
  ggml_tensor* make(const char* function, Arguments... arguments) const {
    return call_named<ggml_tensor*>(function, context(), arguments...);
  }

  ggml_tensor* tensor(ggml_type type, const std::array<int64_t, 4>& extents) const {
    return make("ggml_new_tensor", type, 4, extents.data());
  }

  ggml_cgraph* graph_of(ggml_tensor* result) const;
  ggml_context* context() const { return context_.get(); }

 private:
  std::shared_ptr<ggml_context> context_;
};

/// GGUF files hold these numbers, so they cannot change.
constexpr auto stored_f32 = static_cast<ggml_type>(0);
constexpr auto stored_f16 = static_cast<ggml_type>(1);
constexpr auto stored_i32 = static_cast<ggml_type>(26);

}  // namespace gpud::ggml
