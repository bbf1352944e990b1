#pragma once

// The parts of ggml's structures that the plugin touches, as they are from 0.9.5 to 0.21.0. The
// names are ggml's, so that the same code compiles against its headers; see abi.hpp. Nothing here
// is trusted until layouts.hpp has checked it against the running ggml.

#include <cstddef>
#include <cstdint>
#include <tuple>

namespace gpud::ggml {

/// A call that the plugin leaves null.
using Unused = void (*)();

enum ggml_status : int {
  GGML_STATUS_ALLOC_FAILED = -2,
  GGML_STATUS_FAILED = -1,
  GGML_STATUS_SUCCESS = 0
};
enum ggml_backend_dev_type : int { GGML_BACKEND_DEVICE_TYPE_CPU, GGML_BACKEND_DEVICE_TYPE_GPU };
enum ggml_backend_buffer_usage : int {
  GGML_BACKEND_BUFFER_USAGE_WEIGHTS = 1,
  GGML_BACKEND_BUFFER_USAGE_COMPUTE = 2
};

/// The numbers of these differ between releases, so only their names are used.
enum ggml_type : int {};
enum ggml_op : int {};

constexpr int GGML_BACKEND_API_VERSION = 2;
constexpr int GGML_TENSOR_FLAG_INPUT = 1;
constexpr int GGML_TENSOR_FLAG_OUTPUT = 2;
constexpr int GGML_TENSOR_FLAG_PARAM = 4;
constexpr int GGML_TENSOR_FLAG_LOSS = 8;
constexpr int GGML_PREC_F32 = 10;
constexpr int GGML_ROPE_TYPE_NEOX = 2;
constexpr int GGML_ROPE_TYPE_MROPE = 8;
constexpr int GGML_ROPE_TYPE_VISION = 24;
constexpr int GGML_ROPE_TYPE_IMROPE = 40;

struct ggml_context;
struct ggml_backend;
struct ggml_backend_buffer;
struct ggml_backend_device;
struct ggml_backend_reg;

struct ggml_init_params {
  size_t mem_size;
  void* mem_buffer;
  bool no_alloc;
};

/// Only ggml makes these, since the name's length is each program's choice.
struct ggml_tensor {
  ggml_type type;
  ggml_backend_buffer* buffer;
  int64_t ne[4];  // extents, innermost first
  size_t nb[4];   // strides in bytes
  ggml_op op;
  int32_t op_params[16];
  int32_t flags;
  ggml_tensor* src[10];
  ggml_tensor* view_src;  // whose memory this one lies in, if not its own
  size_t view_offs;
  void* data;
  char name[1];
};

/// Only ggml makes these too, and later releases have more at the end.
struct ggml_cgraph {
  int size, n_nodes, n_leafs;
  ggml_tensor** nodes;
  ggml_tensor** unused[3];
  int32_t* use_counts;  // one for each slot of the set

  /// All tensors of the whole graph, of which `nodes` may be a part.
  struct {
    size_t size;
    uint32_t* used;  // a bit for each slot
    ggml_tensor** keys;
  } visited_hash_set;
};

struct ggml_backend_dev_props {
  const char *name, *description;
  size_t memory_free, memory_total;
  ggml_backend_dev_type type;
  const char* device_id;
  struct {
    bool async, host_buffer, buffer_from_host_ptr, events;
    bool mmap_support;  // from 0.20.0
  } caps;
};

struct ggml_backend_buffer_type {
  using Self = ggml_backend_buffer_type*;
  struct {
    const char* (*get_name)(Self);
    ggml_backend_buffer* (*alloc_buffer)(Self, size_t);
    size_t (*get_alignment)(Self);
    size_t (*get_max_size)(Self);
    Unused unused[2];
  } iface;
  ggml_backend_device* device;
  void* context;
};

struct ggml_backend_device {
  using Self = ggml_backend_device*;
  struct {
    const char* (*get_name)(Self);
    const char* (*get_description)(Self);
    void (*get_memory)(Self, size_t*, size_t*);
    ggml_backend_dev_type (*get_type)(Self);
    void (*get_props)(Self, ggml_backend_dev_props*);
    ggml_backend* (*init_backend)(Self, const char*);
    ggml_backend_buffer_type* (*get_buffer_type)(Self);
    Unused for_host_memory[2];
    bool (*supports_op)(Self, const ggml_tensor*);
    bool (*supports_buft)(Self, ggml_backend_buffer_type*);
    Unused unused[4];
  } iface;
  ggml_backend_reg* reg;
  void* context;
};

struct ggml_backend_reg {
  using Self = ggml_backend_reg*;
  int api_version;
  struct {
    const char* (*get_name)(Self);
    size_t (*get_device_count)(Self);
    ggml_backend_device* (*get_device)(Self, size_t);
    Unused unused;
  } iface;
  void* context;
};

/// Buffers and backends each gained two calls, for strided transfers, shortly before 0.10.0.
template <size_t strided_calls>
struct KnownLayout {
  struct Buffer {
    using Self = ggml_backend_buffer*;
    struct {
      void (*free_buffer)(Self);
      void* (*get_base)(Self);
      Unused before_use;
      void (*memset_tensor)(Self, ggml_tensor*, uint8_t, size_t, size_t);
      void (*set_tensor)(Self, ggml_tensor*, const void*, size_t, size_t);
      union {  // the strided calls follow get_tensor, and an array cannot be empty
        Unused with_strided_calls[1 + strided_calls];
        void (*get_tensor)(Self, const ggml_tensor*, void*, size_t, size_t);
      };
      bool (*cpy_tensor)(Self, const ggml_tensor*, ggml_tensor*);
      void (*clear)(Self, uint8_t);
      Unused unused;
    } iface;
    ggml_backend_buffer_type* buft;
    void* context;
    size_t size;
    ggml_backend_buffer_usage usage;
  };

  struct Backend {
    using Self = ggml_backend*;
    uint8_t (*guid)[16];
    struct {
      const char* (*get_name)(Self);
      void (*free)(Self);
      void (*set_tensor_async)(Self, ggml_tensor*, const void*, size_t, size_t);
      void (*get_tensor_async)(Self, const ggml_tensor*, void*, size_t, size_t);
      Unused other_transfers[strided_calls + 1];
      void (*synchronize)(Self);
      Unused for_plans[4];
      ggml_status (*graph_compute)(Self, ggml_cgraph*);
      Unused unused[3];
    } iface;
    ggml_backend_device* device;
    void* context;
  };
};

using Layouts = std::tuple<KnownLayout<0>, KnownLayout<2>>;

}  // namespace gpud::ggml
