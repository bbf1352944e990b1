/* libgpud: tensor operations on another machine's devices. docs/library.md is the guide.
 *
 * Errors     A function that can fail returns a status, and gpud_last_error() says why. Its results
 *            are then null. The library never aborts, prints, or raises SIGPIPE.
 * Waiting    Commands collect in a batch, which is sent when it fills and at a flush, read or sync.
 *            So what only the daemon can find wrong is reported by a later read or sync. Every wait
 *            ends with GPUD_ERROR_TIMEOUT once the daemon has been silent for the timeout.
 *            A connection that drops is resumed by the call that notices, within that time.
 * Ownership  Every handle is freed with its own gpud_*_free, in any order; null is allowed there.
 * Threads    Any thread may use any handle. Calls on one session run one at a time, waits included.
 *            Freeing waits for none of them.
 * Forks      A session belongs to the process that opened it. In a child, calls on it and on its
 *            tensors, tickets and programs fail with GPUD_ERROR_STATE_LOST, and freeing or closing
 *            them does nothing. A child may open sessions of its own, from an inherited server too.
 */
#ifndef GPUD_GPUD_H
#define GPUD_GPUD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef _WIN32
#define GPUD_API __attribute__((visibility("default")))
#elif defined(GPUD_BUILDING_LIBRARY)
#define GPUD_API __declspec(dllexport)
#else
#define GPUD_API
#endif

#define GPUD_MAX_RANK 32

/* The library's release, such as "0.1.0". */
GPUD_API const char* gpud_version(void);

/* ---- Errors, classed by what the caller can do next ---- */

typedef int32_t gpud_status;
enum {
  GPUD_OK = 0,
  GPUD_ERROR_INVALID = 1,       /* Fix the request. */
  GPUD_ERROR_UNSUPPORTED = 2,   /* Use another device or dtype. */
  GPUD_ERROR_OUT_OF_MEMORY = 3, /* Free tensors, or ask for less. */
  GPUD_ERROR_UNAVAILABLE = 4,   /* Retry later. */
  GPUD_ERROR_TIMEOUT = 5,       /* The daemon went silent; connect again. */
  GPUD_ERROR_STATE_LOST = 6,    /* The session's tensors are gone; connect and upload again. */
  GPUD_ERROR_PROTOCOL = 7,      /* The two sides do not understand each other. */
  GPUD_ERROR_INTERNAL = 8,      /* A fault in gpud or a driver. */
  GPUD_ERROR_WRONG_RESULT = 9,  /* Only from gpud_verify. */
  GPUD_ERROR_DENIED = 10,       /* Get a key, or a right for this one. */
  GPUD_ERROR_CANCELLED = 11,    /* gpud_cancel dropped the work that was to produce it. */
  GPUD_ERROR_INTERRUPTED = 100  /* The interrupt check ended a wait; the session goes on. */
};

/* The message of this thread's last failure, valid until its next. */
GPUD_API const char* gpud_last_error(void);

/* If that was a failure to reach a daemon, the step: "parse" (the address), "start" (a private
 * daemon), "resolve", "connect", "authenticate" or "greet". Otherwise "". */
GPUD_API const char* gpud_last_error_step(void);

/* "ok", "invalid", "out_of_memory", ... */
GPUD_API const char* gpud_status_name(gpud_status status);

/* While a call on this thread waits, it asks `check` about every 0.1 s, and fails as interrupted if
 * that returns anything but 0. An interrupted write may be partly done. The check may free handles
 * and close the session that is waiting; other calls on that session are refused. Null removes the
 * check. Returns the one before. */
typedef int (*gpud_interrupt_check)(void);
GPUD_API gpud_interrupt_check gpud_set_interrupt_check(gpud_interrupt_check check);

/* ---- Element types ---- */

typedef int32_t gpud_dtype;
enum {
  GPUD_F32 = 0,
  GPUD_F16 = 1,
  GPUD_BF16 = 2,
  GPUD_F64 = 3,
  GPUD_I32 = 4,
  GPUD_I64 = 5,
  GPUD_I8 = 6,
  GPUD_U8 = 7,
  GPUD_BOOL = 8, /* One byte; anything but 0 is true. */

  /* Quantized, as in GGUF files. An element is a whole block, so the last extent counts blocks. */
  GPUD_Q4_0 = 9,
  GPUD_Q5_0 = 10,
  GPUD_Q5_1 = 11,
  GPUD_Q8_0 = 12,
  GPUD_Q4_K = 13,
  GPUD_Q5_K = 14,
  GPUD_Q6_K = 15,
  GPUD_Q4_1 = 16,
  GPUD_Q2_K = 17,
  GPUD_Q3_K = 18,
  GPUD_TQ1_0 = 19,
  GPUD_TQ2_0 = 20,
  GPUD_IQ1_S = 21,
  GPUD_IQ1_M = 22,
  GPUD_IQ2_XXS = 23,
  GPUD_IQ2_XS = 24,
  GPUD_IQ2_S = 25,
  GPUD_IQ3_XXS = 26,
  GPUD_IQ3_S = 27,
  GPUD_IQ4_NL = 28,
  GPUD_IQ4_XS = 29,
  GPUD_MXFP4 = 30,
  GPUD_NVFP4 = 31,
  GPUD_Q1_0 = 32,
  GPUD_Q2_0 = 33,

  GPUD_I16 = 34,
  GPUD_U16 = 35,
  GPUD_U32 = 36,
  GPUD_U64 = 37
};

/* "f32", "bool", ...; null for a number that is no dtype. */
GPUD_API const char* gpud_dtype_name(gpud_dtype dtype);

/* In bytes; 0 for a number that is no dtype. */
GPUD_API size_t gpud_dtype_size(gpud_dtype dtype);

/* The values in an element: 1 unless the dtype is quantized, and 0 for a number that is none. */
GPUD_API size_t gpud_dtype_block_length(gpud_dtype dtype);

/* The dtype of an op on tensors of both; `a` if either is no dtype. */
GPUD_API gpud_dtype gpud_promote_dtypes(gpud_dtype a, gpud_dtype b);

/* Converts `count` elements on the host, exactly as a device's astype does. */
GPUD_API gpud_status gpud_convert(gpud_dtype from_dtype, const void* from, gpud_dtype to_dtype,
                                  void* to, size_t count);

/* ---- Daemons and their devices ---- */

typedef struct gpud_server gpud_server;
typedef struct gpud_server_list gpud_server_list;
typedef struct gpud_device_list gpud_device_list;

typedef int32_t gpud_feature;
enum {
  GPUD_FEATURE_F16 = 0,
  GPUD_FEATURE_BF16 = 1,
  GPUD_FEATURE_F64 = 2,
  GPUD_FEATURE_I64 = 3,
  GPUD_FEATURE_MATRIX_UNITS = 4
};

/* "f16", "matrix_units", ...; null for a number that is no feature. */
GPUD_API const char* gpud_feature_name(gpud_feature feature);

/* Only the library creates these structures. Later releases may add fields at their ends. */
typedef struct gpud_device_info {
  const char* id; /* "cuda:0" */
  const char* name;
  const char* vendor;
  const char* driver;
  const char* kind;         /* "gpu", "integrated_gpu", "cpu" or "software" */
  const char* state;        /* "starting", "ready" or "failed" */
  const char* reason;       /* why it is not ready, or "" */
  uint64_t memory;          /* bytes */
  uint64_t max_allocation;  /* bytes in one tensor */
  uint64_t dtypes;          /* bit n is set if it computes with dtype n */
  const char* kernels;      /* for people: those that tuning chose, or "" */
  const char* note;         /* why it is slower than it could be, or "" */
  int is_tuning;            /* if not 0, later sessions may get faster kernels */
  const char* physical_id;  /* in a list: "cpu", or "gpu0", ..., which one card's entries share */
  uint64_t max_group_size;  /* threads; this limit and the next two are 0 where there is none */
  uint64_t local_memory;    /* bytes that a group shares */
  uint64_t max_binding;     /* bytes of a kernel's operand; longer ones are cut */
  uint64_t advertised;      /* bit n is set if the driver claims feature n */
  uint64_t verified;        /* and here if the feature gave right results */
  uint64_t withdrawn_count; /* pairs of op and dtype that failed gpud_verify, and are refused */
} gpud_device_info;

typedef struct gpud_unavailable {
  const char* backend;
  const char* driver; /* "" if the reason holds for the whole backend */
  const char* reason;
} gpud_unavailable;

/* About something that is missing, or slower than it could be. */
typedef struct gpud_advice {
  const char* subject; /* a backend, a device's id or a file */
  const char* cause;
  const char* command; /* for a shell on the daemon's machine, or "" */
} gpud_advice;

/* `address` is HOST, HOST:PORT, [V6]:PORT, gpud://KEY@HOST:PORT, a ./FILE that holds one, or
 * "local" for a private daemon, which this starts and which stops when the server and its sessions
 * are freed. Null means $GPUD_SERVER, else 127.0.0.1:4783. Nothing is connected yet.
 *
 * Addresses between commas, and a name with several addresses, stand for several daemons. A session
 * then opens on the least loaded one that has the device, and any other call goes to the first that
 * answers. */
GPUD_API gpud_status gpud_server_open(const char* address, gpud_server** server);
GPUD_API void gpud_server_free(gpud_server* server);

/* As HOST:PORT or a list of those, with no key, or "local". */
GPUD_API const char* gpud_server_address(const gpud_server* server);

/* For listings and sessions from now on. The default is 30 seconds. A working daemon is never
 * silent for much more than a second. */
GPUD_API gpud_status gpud_server_set_timeout(gpud_server* server, uint32_t milliseconds);

/* A server for each of its daemons, dead or alive. It looks up names, and connects to nothing. */
GPUD_API gpud_status gpud_list_servers(gpud_server* server, gpud_server_list** list);
GPUD_API void gpud_server_list_free(gpud_server_list* list);

/* Null past the end. It belongs to the list, and is freed with it. */
GPUD_API gpud_server* gpud_server_list_server(gpud_server_list* list, size_t index);

GPUD_API gpud_status gpud_list_devices(gpud_server* server, gpud_device_list** list);
GPUD_API void gpud_device_list_free(gpud_device_list* list);

/* Null past the end. An entry lives as long as its list. */
GPUD_API const gpud_device_info* gpud_device_list_device(const gpud_device_list* list,
                                                         size_t index);
GPUD_API const gpud_unavailable* gpud_device_list_unavailable(const gpud_device_list* list,
                                                              size_t index);
GPUD_API const gpud_advice* gpud_device_list_advice(const gpud_device_list* list, size_t index);

/* ---- Who is using a daemon, as of the last second ---- */

typedef struct gpud_usage_list gpud_usage_list;

/* Only the library creates these structures. Later releases may add fields at their ends. */
typedef struct gpud_device_usage {
  const char* id;
  const char* state;
  uint64_t memory;
  uint64_t memory_in_use; /* by its sessions */
  double load;            /* the share of the time that it had work */
  uint64_t queued_ops;
  uint64_t restarts; /* of its worker */
  uint64_t session_count;
  uint64_t memory_free; /* what neither its sessions nor other programs hold */
  uint64_t uploaded;    /* bytes of tensors in the last second */
  uint64_t downloaded;
} gpud_device_usage;

typedef struct gpud_session_usage {
  const char* device;
  uint64_t number; /* as in the daemon's log */
  const char* key; /* its name; this and the cipher are "" without a key */
  const char* cipher;
  const char* peer;
  int is_connected; /* if 0, it is waiting to be resumed */
  uint64_t memory;
  uint64_t queued_ops;
  double seconds;    /* since it opened */
  const char* owner; /* for people, as "key pi" or "user 1000" */
  const char* op;    /* the last that it began, or "" if it has been idle for a second */
} gpud_session_usage;

GPUD_API gpud_status gpud_list_usage(gpud_server* server, gpud_usage_list** list);
GPUD_API void gpud_usage_list_free(gpud_usage_list* list);

/* Null past the end. Only the daemon's user and root get other owners' sessions. */
GPUD_API const gpud_device_usage* gpud_usage_list_device(const gpud_usage_list* list, size_t index);
GPUD_API const gpud_session_usage* gpud_usage_list_session(const gpud_usage_list* list,
                                                           size_t index);

/* ---- Sessions: one connection to one device ---- */

typedef struct gpud_session gpud_session;

/* `device` is an id such as "vulkan:0", a backend such as "vulkan" for its first working device,
 * or "auto" or null for the daemon's best. */
GPUD_API gpud_status gpud_session_open(gpud_server* server, const char* device,
                                       gpud_session** session);

/* The same, for a session that may call gpud_kernel_compile. It fails as denied unless its owner
 * may send kernels, and is served by a worker of that owner's alone. "auto" is never the CPU. */
GPUD_API gpud_status gpud_session_open_for_kernels(gpud_server* server, const char* device,
                                                   gpud_session** session);

/* gpud_server_open and gpud_session_open in one. */
GPUD_API gpud_status gpud_connect(const char* address, const char* device, gpud_session** session);

/* The connection lasts until its tensors and tickets are freed too. */
GPUD_API void gpud_session_free(gpud_session* session);

/* Ends the connection, and drops unfinished work. Behind an upload that is still on its way, it
 * takes up to 2 s to tell the daemon. Its handles still need freeing. */
GPUD_API void gpud_session_close(gpud_session* session);

/* Lives as long as the handle. */
GPUD_API const gpud_device_info* gpud_session_device(const gpud_session* session);

/* A new handle to the one daemon that the session is on. */
GPUD_API gpud_status gpud_session_server(gpud_session* session, gpud_server** server);

/* Sends the batch without waiting for its work. */
GPUD_API gpud_status gpud_flush(gpud_session* session);

/* Waits for all work. Fails with the first error since the last sync that no read reported. */
GPUD_API gpud_status gpud_sync(gpud_session* session);

/* Drops the ops, replays, reads and syncs that have not finished. Their results report
 * GPUD_ERROR_CANCELLED until overwritten; uploads and other tensors stay. It may be called while
 * another thread waits on the session, and ends that wait. */
GPUD_API gpud_status gpud_cancel(gpud_session* session);

/* 1 once a call has heard that the daemon is stopping. The session then ends when it has been idle
 * for a second, or the daemon's drain time is over. */
GPUD_API int gpud_session_is_draining(const gpud_session* session);

/* Fusion is on at first. Off, each later op is stored by a kernel of its own. */
GPUD_API gpud_status gpud_session_set_fusion(gpud_session* session, int enabled);

/* Timing is off at first. On, each later kernel is waited for, and counts towards the counters
 * "device_nanoseconds" or "compile_nanoseconds". */
GPUD_API gpud_status gpud_session_set_timing(gpud_session* session, int enabled);

/* docs/library.md lists the counters. One of the daemon's costs a round trip, and waits for the
 * commands so far to be queued. The client's own send nothing. */
GPUD_API gpud_status gpud_session_counter(gpud_session* session, const char* name, uint64_t* value);

/* ---- Tensors: views of device memory ---- */

typedef struct gpud_tensor gpud_tensor;

GPUD_API gpud_status gpud_zeros(gpud_session* session, gpud_dtype dtype, const int64_t* shape,
                                size_t rank, gpud_tensor** tensor);

/* Here and below, host data is the elements in row-major order, and `size` must be exactly their
 * bytes. Data that is written may be reused on return. */
GPUD_API gpud_status gpud_upload(gpud_session* session, gpud_dtype dtype, const int64_t* shape,
                                 size_t rank, const void* data, size_t size, gpud_tensor** tensor);
GPUD_API gpud_status gpud_write(gpud_tensor* tensor, const void* data, size_t size);
GPUD_API gpud_status gpud_read(const gpud_tensor* tensor, void* data, size_t size);

/* As gpud_write, to a contiguous tensor, for data that repeats itself, as a mask does. It travels
 * compressed where that saves half. */
GPUD_API gpud_status gpud_write_compressed(gpud_tensor* tensor, const void* data, size_t size);

/* For slow links. An f32 tensor's data may travel as GPUD_F16 or GPUD_BF16, in half the bytes; it
 * is rounded as by astype, and widened again on the device. Any tensor's may travel as itself. */
GPUD_API gpud_status gpud_upload_as(gpud_session* session, gpud_dtype dtype, const int64_t* shape,
                                    size_t rank, const void* data, size_t size, gpud_dtype send_as,
                                    gpud_tensor** tensor);
GPUD_API gpud_status gpud_write_as(gpud_tensor* tensor, const void* data, size_t size,
                                   gpud_dtype send_as);

typedef struct gpud_cached_write {
  gpud_tensor* tensor; /* contiguous */
  const void* data;
  size_t size;
} gpud_cached_write;

/* As gpud_write for each, on one session, for data such as weights that will be sent again. What
 * the daemon has kept for its owner does not travel, and it keeps the rest. One round trip finds
 * all that it has, and one more waits for the rest to be kept. `found`, unless null, receives how
 * many it had. The tensors must not overlap. */
GPUD_API gpud_status gpud_write_cached(const gpud_cached_write* writes, size_t count,
                                       size_t* found);

/* Scalars travel inside their commands, and take the type of the tensors beside them. They have
 * rank 0, and can only be inputs of ops and arguments of programs. */
GPUD_API gpud_status gpud_scalar_float(gpud_session* session, double value, gpud_tensor** scalar);
GPUD_API gpud_status gpud_scalar_int(gpud_session* session, int64_t value, gpud_tensor** scalar);
GPUD_API gpud_status gpud_scalar_bool(gpud_session* session, int value, gpud_tensor** scalar);

/* The daemon gets the memory back with the batch that follows the freeing of its last view. */
GPUD_API void gpud_tensor_free(gpud_tensor* tensor);

/* A new handle to the tensor's session. */
GPUD_API gpud_status gpud_tensor_session(const gpud_tensor* tensor, gpud_session** session);

/* These need a tensor that is not null. The arrays live as long as the handle. */
GPUD_API gpud_dtype gpud_tensor_dtype(const gpud_tensor* tensor);
GPUD_API size_t gpud_tensor_rank(const gpud_tensor* tensor);
GPUD_API const int64_t* gpud_tensor_shape(const gpud_tensor* tensor);
GPUD_API const int64_t* gpud_tensor_strides(const gpud_tensor* tensor); /* in elements */
GPUD_API uint64_t gpud_tensor_offset(const gpud_tensor* tensor); /* in bytes, into its memory */
GPUD_API uint64_t gpud_tensor_count(const gpud_tensor* tensor);  /* of elements */

/* Of one axis, which counts from the end if it is negative; -1 if there is no such axis. */
GPUD_API int64_t gpud_tensor_extent(const gpud_tensor* tensor, int64_t axis);

/* A view shares its tensor's memory, and making one sends nothing. Negative axes count from the
 * end. */

/* One extent may be -1. This copies, as NumPy does, if no view has the shape. */
GPUD_API gpud_status gpud_reshape(const gpud_tensor* tensor, const int64_t* shape, size_t rank,
                                  gpud_tensor** view);
GPUD_API gpud_status gpud_permute(const gpud_tensor* tensor, const int64_t* axes, size_t rank,
                                  gpud_tensor** view);
GPUD_API gpud_status gpud_broadcast_to(const gpud_tensor* tensor, const int64_t* shape, size_t rank,
                                       gpud_tensor** view);

/* These add and remove an axis of extent 1. */
GPUD_API gpud_status gpud_expand_dims(const gpud_tensor* tensor, int64_t axis, gpud_tensor** view);
GPUD_API gpud_status gpud_squeeze(const gpud_tensor* tensor, int64_t axis, gpud_tensor** view);

/* Python's start:stop:step. INT64_MIN and INT64_MAX reach past either end. */
GPUD_API gpud_status gpud_slice(const gpud_tensor* tensor, int64_t axis, int64_t start,
                                int64_t stop, int64_t step, gpud_tensor** view);

/* Any view of the tensor's memory, as any dtype. `offset` is as in gpud_tensor_offset. */
GPUD_API gpud_status gpud_as_strided(const gpud_tensor* tensor, gpud_dtype dtype, uint64_t offset,
                                     const int64_t* shape, const int64_t* strides, size_t rank,
                                     gpud_tensor** view);

/* ---- Reads that do not wait ---- */

typedef struct gpud_ticket gpud_ticket;

/* Sends the batch. `data` is filled during later calls on the session, and must stay valid until
 * the ticket is done or freed. */
GPUD_API gpud_status gpud_read_begin(const gpud_tensor* tensor, void* data, size_t size,
                                     gpud_ticket** ticket);

/* Sets `*done` to 0 or 1, and waits only to resume a dropped connection. Both report the read's
 * error. */
GPUD_API gpud_status gpud_ticket_poll(gpud_ticket* ticket, int* done);
GPUD_API gpud_status gpud_ticket_wait(gpud_ticket* ticket);

/* Abandons the read if it is not done. */
GPUD_API void gpud_ticket_free(gpud_ticket* ticket);

/* ---- Operations: docs/operations.md lists them, with their attributes ---- */

typedef struct gpud_attribute {
  const char* name;
  const int64_t* values;
  size_t count;
  double real; /* the value of an attribute such as eps, if `count` is 0 */
} gpud_attribute;

typedef struct gpud_call {
  const char* op;
  const gpud_tensor* const* inputs; /* of one session */
  size_t input_count;
  const gpud_attribute* attributes;
  size_t attribute_count;
} gpud_call;

/* The name of each of the daemon's ops in turn; null past the last. */
GPUD_API const char* gpud_op_name(size_t index);

/* Likewise for the ops that this library composes of those. They are applied in the same way, but
 * have no kernel of their own to verify, measure or compile. */
GPUD_API const char* gpud_composed_op_name(size_t index);

/* Likewise for attributes. `*is_real` is set to 0 or 1 unless the pointer is null. */
GPUD_API const char* gpud_attribute_name(size_t index, int* is_real);

/* 1 if that attribute is only true or false, and otherwise 0. */
GPUD_API int gpud_attribute_is_flag(size_t index);

/* The name of each attribute that an op takes; null past the last, and for a name that is no op. */
GPUD_API const char* gpud_op_attribute_name(const char* op, size_t index);

/* What an input is to its op. */
typedef int32_t gpud_input_role;
enum {
  GPUD_INPUT_VALUE = 0,     /* It decides the type that the op computes in. */
  GPUD_INPUT_CONVERTED = 1, /* The others decide that, as for a mask or a position. */
  GPUD_INPUT_CONDITION = 2,
  GPUD_INPUT_INTEGER = 3 /* Indices, counts or a seed. */
};

GPUD_API gpud_status gpud_op_input_role(const char* op, size_t input, gpud_input_role* role);

GPUD_API gpud_status gpud_apply(const gpud_call* call, gpud_tensor** result);

/* `output` has the result's dtype and shape. It may be a view, and may overlap the inputs. */
GPUD_API gpud_status gpud_apply_into(const gpud_call* call, gpud_tensor* output);

/* Checks a call and describes its result, without making it. An extent that depends on values is
 * given as 0. */
GPUD_API gpud_status gpud_infer(const gpud_call* call, gpud_dtype* dtype,
                                int64_t shape[GPUD_MAX_RANK], size_t* rank);

/* gpud_apply without attributes, for one input and for two. */
GPUD_API gpud_status gpud_unary(const char* op, const gpud_tensor* x, gpud_tensor** result);
GPUD_API gpud_status gpud_binary(const char* op, const gpud_tensor* a, const gpud_tensor* b,
                                 gpud_tensor** result);

/* ---- Programs: ops that are sent once, and run many times ---- */

typedef struct gpud_program gpud_program;

/* From here to gpud_record_end, the session records ops, views and gpud_zeros, and runs none.
 * `placeholders` receives a tensor for each example, to stand for that argument. Other tensors that
 * the ops use are captured. An upload is made at once, and holds its values at the start of every
 * replay. Results leave a program by being written into an argument, or a tensor from before the
 * recording. Reads and writes are refused meanwhile, and so are other threads' ops that use nothing
 * of the recording. */
GPUD_API gpud_status gpud_record_begin(gpud_session* session, const gpud_tensor* const* examples,
                                       size_t count, gpud_tensor** placeholders);

/* Gives the program that is being recorded one more argument. */
GPUD_API gpud_status gpud_record_argument(gpud_session* session, const gpud_tensor* example,
                                          gpud_tensor** placeholder);

/* Fails while a handle is left to a placeholder or to a tensor that the recording computed. After a
 * recorded function has returned, such a handle is state that no replay would update. */
GPUD_API gpud_status gpud_record_check(gpud_session* session);

/* Tensors made by the recording can now only be freed. A null `program` drops the recording. It
 * fails if a handle is left to a tensor that was both uploaded and written while recording. */
GPUD_API gpud_status gpud_record_end(gpud_session* session, gpud_program** program);

/* Arguments are scalars where the examples were, and otherwise may have any memory, offset, strides
 * and extents: the daemon works each result's shape out again. If the ops do not fit them, what the
 * program writes reports the error. The call itself fails if they would change a dtype, rank,
 * extent or layout that was asked of a tensor of the recording, since the ops may depend on the
 * answer. */
GPUD_API gpud_status gpud_replay(const gpud_program* program, const gpud_tensor* const* arguments,
                                 size_t count);
GPUD_API void gpud_program_free(gpud_program* program);

/* 1 if the program writes into that argument, counting from 0. */
GPUD_API int gpud_program_writes(const gpud_program* program, size_t argument);

/* Has the daemon plan the replay and take the memory that it needs, which the session keeps while
 * the program lives. It costs a round trip, and no wait for the device. If it fails, nothing has
 * changed. */
GPUD_API gpud_status gpud_reserve(const gpud_program* program, const gpud_tensor* const* arguments,
                                  size_t count);

/* The same without waiting, so that a read can share the round trip. If `runs` is not 0, the replay
 * follows, unless the ticket fails. */
GPUD_API gpud_status gpud_reserve_begin(const gpud_program* program,
                                        const gpud_tensor* const* arguments, size_t count, int runs,
                                        gpud_ticket** ticket);

/* A hash of the daemon's program and of the dtypes, shapes and strides that it would get. One
 * reservation serves the replays that have its key, unless a scalar or an offset calls for another
 * plan, as when arguments come to overlap. */
GPUD_API gpud_status gpud_reservation_key(const gpud_program* program,
                                          const gpud_tensor* const* arguments, size_t count,
                                          uint64_t* key);

/* For code that records the same ops again and again, over tensors that move. */
typedef struct gpud_program_cache gpud_program_cache;

GPUD_API gpud_status gpud_program_cache_open(gpud_session* session, gpud_program_cache** cache);
GPUD_API void gpud_program_cache_free(gpud_program_cache* cache);

/* As gpud_record_end, and the program is used in the same way. But if an earlier recording had the
 * same ops, attributes and views of results, the two share a program on the daemon, and so its
 * plan. The captured tensors and scalars that differ then travel with each replay. */
GPUD_API gpud_status gpud_record_end_cached(gpud_session* session, gpud_program_cache* cache,
                                            gpud_program** program);

/* From now on, recordings also share a program if their views of results differ in extents or
 * bounds, as a model's do for another batch or length. Those then travel too. */
GPUD_API gpud_status gpud_program_cache_share_across_shapes(gpud_program_cache* cache);

/* A cache keeps its programs alive, and they keep what they capture and what was reserved for them.
 * This drops those that capture the tensor's memory, or all of them if `tensor` is null. */
GPUD_API gpud_status gpud_program_cache_forget(gpud_program_cache* cache,
                                               const gpud_tensor* tensor);

/* ---- Profiles: where the device's time went ---- */

typedef struct gpud_profile gpud_profile;

typedef struct gpud_launch_op {
  const char* name;
  uint64_t command; /* as errors number it; the ops of one replay share its number */
} gpud_launch_op;

typedef struct gpud_launch_tensor {
  gpud_dtype dtype;
  const int64_t* shape;
  size_t rank;
  int is_output;
} gpud_launch_tensor;

/* Only the library creates this structure. Later releases may add fields at its end. */
typedef struct gpud_launch {
  const char* kernel;        /* for people */
  double seconds;            /* by the device's clock */
  int is_recorded;           /* it ran from a recording, such as a CUDA graph */
  const int64_t* shape;      /* of the work */
  size_t rank;               /* this and a tensor's may be one more than GPUD_MAX_RANK */
  const gpud_launch_op* ops; /* those that it computes, in whole or in part */
  size_t op_count;
  const gpud_launch_tensor* tensors;
  size_t tensor_count;
} gpud_launch;

/* A profile holds each launch of the commands between these two calls, in order. Timing them may
 * slow the session down. A session has one at a time. The end costs a round trip, unless a null
 * `profile` drops it. */
GPUD_API gpud_status gpud_profile_begin(gpud_session* session);
GPUD_API gpud_status gpud_profile_end(gpud_session* session, gpud_profile** profile);
GPUD_API void gpud_profile_free(gpud_profile* profile);

/* Null past the end. A launch, and all that it points to, lives as long as its profile. */
GPUD_API const gpud_launch* gpud_profile_launch(const gpud_profile* profile, size_t index);

/* How many launches a full profile left out. `seconds`, unless null, receives their time. */
GPUD_API uint64_t gpud_profile_omitted(const gpud_profile* profile, double* seconds);

/* For people: the launches summed by kernel and ops, costliest first, with no final newline. It
 * lives as long as the profile. */
GPUD_API const char* gpud_profile_table(const gpud_profile* profile);

/* Its launches and the session's waits, as text for gpud's own reports. The format may change. */
GPUD_API const char* gpud_profile_journal(const gpud_profile* profile);

/* ---- What a device gets right, how fast, and with what code ---- */

/* Has the daemon compare an op on inputs of `dtype` with its reference. After
 * GPUD_ERROR_WRONG_RESULT it uses its portable kernel, or refuses the op until it passes again.
 * If the driver crashes, the session is lost, and the same call on a new one reports that. */
GPUD_API gpud_status gpud_verify(gpud_session* session, const char* op, gpud_dtype dtype);

/* In seconds. All is 0 for what was not measured. */
typedef struct gpud_timing {
  double median;
  double spread; /* between the quartiles */
  uint64_t rounds;
} gpud_timing;

/* Only the library creates this structure and gpud_build, so later releases may add fields. */
typedef struct gpud_measurement {
  gpud_timing upload;     /* of the inputs, with one round trip */
  gpud_timing device;     /* in kernels, by the device's own clock */
  gpud_timing download;   /* of the result, with one round trip */
  gpud_timing end_to_end; /* all three, with one round trip */
  double compile_seconds; /* in the warm-up; 0 if the worker had the kernels */
  uint64_t launches;      /* kernels in one call */
  uint64_t input_bytes;
  uint64_t output_bytes;
} gpud_measurement;

/* Runs the call once to warm up, then for about `seconds`, and at least three times for each
 * timing. Without transfers, only the device is timed. It leaves the session's timing off. */
GPUD_API gpud_status gpud_measure(const gpud_call* call, double seconds, int with_transfers,
                                  gpud_measurement** measurement);

/* The same with transfers, in which the last `weights` inputs stay on the device. */
GPUD_API gpud_status gpud_measure_with_weights(const gpud_call* call, double seconds,
                                               size_t weights, gpud_measurement** measurement);
GPUD_API void gpud_measurement_free(gpud_measurement* measurement);

typedef struct gpud_build_list gpud_build_list;

typedef struct gpud_build {
  int succeeded;
  uint32_t registers; /* the most that a thread uses, or 0 if the driver does not tell */
  const char* source; /* of one of gpud's own kernels, or "" */
  const char* log;
  const char* format; /* of the code: "ptx", "spirv" (as text) or "binary" */
  const char* code;
  size_t code_size;
} gpud_build;

/* Has the device's driver compile at most 512 KiB of CUDA C, OpenCL C or GLSL, as suits it. There
 * is one build, which tells whether the source was accepted. The daemon must allow clients'
 * kernels. */
GPUD_API gpud_status gpud_compile(gpud_server* server, const char* device, const char* file_name,
                                  const char* source, size_t size, gpud_build_list** list);

/* A build for each kernel that the call would run. */
GPUD_API gpud_status gpud_compile_call(const gpud_call* call, gpud_build_list** list);

/* Null past the end. A build lives as long as its list. */
GPUD_API const gpud_build* gpud_build_list_build(const gpud_build_list* list, size_t index);
GPUD_API void gpud_build_list_free(gpud_build_list* list);

/* ---- Users' own kernels: docs/own-kernels.md is the guide ---- */

typedef struct gpud_kernel gpud_kernel;

enum { GPUD_ANY_DTYPE = -1 };

/* Only the library creates these two structures. Later releases may add fields at their ends. */
typedef struct gpud_kernel_info {
  const char* name;
  const char* log;        /* the compiler's warnings */
  int64_t fixed_group[3]; /* threads, or 0 along an axis that the source leaves open */
  int64_t max_group_size; /* threads */
} gpud_kernel_info;

typedef struct gpud_kernel_parameter {
  const char* name; /* "" if the compiler does not tell */
  int is_tensor;
  int is_written;   /* it is not const or readonly */
  gpud_dtype dtype; /* or GPUD_ANY_DTYPE */
} gpud_kernel_parameter;

typedef struct gpud_kernel_call {
  const gpud_tensor* const* arguments; /* a tensor or a scalar for each parameter */
  size_t argument_count;
  const int64_t* grid;  /* threads along x, and along any y and z */
  size_t grid_rank;     /* 1 to 3 */
  const int64_t* group; /* likewise; the grid is rounded up to whole groups */
  size_t group_rank;    /* 0 for the source's group, or else one that divides the grid */
  uint64_t local_bytes; /* of each __local pointer, or of extern __shared__ memory */
  const gpud_tensor* const* grid_scalars; /* unless null, instead of `grid`: a program's may vary */
} gpud_kernel_call;

/* Compiles source in the language of the session's device, and waits for that. `name` picks one of
 * several kernels, and may be null. `file_name` is only for messages. A source that is rejected
 * fails as invalid, with the compiler's log. A program keeps the kernels that it runs. */
GPUD_API gpud_status gpud_kernel_compile(gpud_session* session, const char* file_name,
                                         const char* source, size_t size, const char* name,
                                         gpud_kernel** kernel);
GPUD_API void gpud_kernel_free(gpud_kernel* kernel);

/* These live as long as the kernel. A parameter is null past the last. */
GPUD_API const gpud_kernel_info* gpud_kernel_describe(const gpud_kernel* kernel);
GPUD_API const gpud_kernel_parameter* gpud_kernel_parameter_at(const gpud_kernel* kernel,
                                                               size_t index);

/* Like an op, it returns at once, and can be recorded. The kernel sees each tensor as its elements
 * in row-major order, whatever the view. */
GPUD_API gpud_status gpud_kernel_run(const gpud_kernel* kernel, const gpud_kernel_call* call);

/* Fails as that would, runs nothing, and gives the threads of a group. */
GPUD_API gpud_status gpud_kernel_check(const gpud_kernel* kernel, const gpud_kernel_call* call,
                                       int64_t group[3]);

/* As gpud_measure without transfers. What the kernel may write counts as its output. */
GPUD_API gpud_status gpud_measure_kernel(const gpud_kernel* kernel, const gpud_kernel_call* call,
                                         double seconds, gpud_measurement** measurement);

#ifdef __cplusplus
}
#endif

#endif
