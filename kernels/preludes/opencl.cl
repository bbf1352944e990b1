// The kernel dialect in OpenCL C 1.1. docs/kernels.md lists what a prelude defines.

#pragma OPENCL FP_CONTRACT OFF

#if HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double4 quad_double;
#endif

#if HAS_I64
typedef long int64_t;
typedef ulong uint64_t;
typedef long4 quad_int64_t;
#endif

typedef uchar bits8;
typedef ushort bits16;
typedef uint bits32;
typedef uint2 bits64;  // so that devices without 64-bit integers can move them
typedef float4 quad_float;
typedef int4 quad_int;
typedef uint4 quad_uint;
#define MAKE_QUAD(Type, x, y, z, w) ((Type)(x, y, z, w))
#define ADD_PRODUCT(sum, quad, factor) { _Pragma("OPENCL FP_CONTRACT ON") sum = quad * factor + sum; }

#define FUNCTION
#define INLINE __attribute__((always_inline))  // for kernels/ptx
#define PRECISE  // by the pragma above
#define UNUSED(x) (void)(x)
#define UNROLL _Pragma("unroll")
#define CAST(Type, x) ((Type)(x))
#define MAKE_BITS64(low, high) ((uint2)(low, high))
#define BITS_OF_FLOAT(x) as_uint(x)
#define FLOAT_OF_BITS(x) as_float(x)
#define NEXT_BITS64(bits, is_up) \
  ((is_up) ? (bits) + (uint2)(1u, (bits).x == 0xffffffffu ? 1u : 0u) : (bits) - (uint2)(1u, (bits).x == 0u ? 1u : 0u))
#define BITS_OF_DOUBLE(x) as_uint2(x)
#define DOUBLE_OF_BITS(x) as_double(x)
#define BITS_OF_INT64(x) as_uint2(x)
#define INT64_OF_BITS(x) as_long(x)

// These need no cl_khr_fp16.
float native_decode_f16(uint bits) {
  ushort stored = (ushort)bits;
  return vload_half(0, (const half*)&stored);
}

float decode_f16_of_pair(uint pair, int high) {
  float2 both = vload_half2(0, (const half*)&pair);
  return high == 0 ? both.x : both.y;
}

uint native_encode_f16(float value) {
  ushort stored;
  vstore_half_rte(value, 0, (half*)&stored);
  return stored;
}

#define NATIVE_DECODE_F16(bits) native_decode_f16(bits)
#define NATIVE_ENCODE_F16(value) native_encode_f16(value)

// By way of this, a slot may be a macro.
#define OPERAND(slot) operand##slot
#define LOAD8(slot, index) ((uint)OPERAND(slot)[index])
#define LOAD16(slot, index) ((uint)OPERAND(slot)[index])
#define LOAD32(slot, index) (OPERAND(slot)[index])
#define LOAD64(slot, index) (OPERAND(slot)[index])
#define LOAD_WORD(slot, index) (((__global const uint*)OPERAND(slot))[index])
#define LOAD128(slot, index) (((__global const quad_uint*)OPERAND(slot))[index])
#define STORE8(slot, index, bits) OPERAND(slot)[index] = (bits8)(bits)
#define STORE16(slot, index, bits) OPERAND(slot)[index] = (bits16)(bits)
#define STORE32(slot, index, bits) OPERAND(slot)[index] = (bits)
#define STORE64(slot, index, bits) OPERAND(slot)[index] = (bits)
#define STORE128(slot, index, bits) ((__global quad_uint*)OPERAND(slot))[index] = (bits)
#define RAISE32(slot, index, bits) atomic_max(OPERAND(slot) + (index), bits)

// A binding arrives as a buffer and a count of BINDING_ALIGNMENT bytes to skip. The counts are in the
// parameter block, since each argument adds to the time of a launch.
#define DECLARE_SKIP(slot, width, access) uint skip##slot;
typedef struct {
  int values[PARAMETER_COUNT];
  OPERANDS(DECLARE_SKIP)
} Parameters;
#define PARAMETER(index) parameters.values[index]

#define LOCAL_ID ((int)get_local_id(0))
#define GROUP_ID ((int)(get_group_id(0) + get_group_id(1) * get_num_groups(0)))
#define SHARED(Type, name, count) __local Type name[count];
#define SHARED_COMPONENT(quad, e) (((__local float*)&(quad))[e])
#define SHARED_WORD(quad, e) (((__local uint*)&(quad))[e])
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// Only NVIDIA's devices have subgroups here, since their compiler takes inline PTX.
#if SUBGROUP_SIZE > 1
#define DEFINE_EXCHANGE(Type, constraint)                                                          \
  __attribute__((overloadable, always_inline)) Type EXCHANGE(Type value, int apart) {              \
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, 0xffffffff;" : constraint(value) : "r"(apart)); \
    return value;                                                                                  \
  }
DEFINE_EXCHANGE(float, "+f")
DEFINE_EXCHANGE(int, "+r")
DEFINE_EXCHANGE(uint, "+r")

int BYTE_DOT(uint a, uint b, int sum) {
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}
#endif

// A quotient that is off by a last bit may round to another integer. NVIDIA's compiler refuses the option
// for exact ones with -cl-std=CL1.1.
float divide_f32(float a, float b) {
#if PTX_ARCHITECTURE > 0
  float quotient;
  asm("div.rn.f32 %0, %1, %2;" : "=f"(quotient) : "f"(a), "f"(b));
  return quotient;
#else
  return a / b;
#endif
}

#if PTX_ARCHITECTURE >= 80
uint native_encode_bf16(float value) {
  ushort bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#define NATIVE_ENCODE_BF16(value) native_encode_bf16(value)
#endif

// For kernels/ptx. OpenCL C allows 48 KiB of local memory, and Hopper's PTX much more.
#ifdef ARENA_BYTES
typedef ulong Address;
#define ADDRESS_OF(slot, index) ((Address)(operand##slot + (index)))
#if USES_WGMMA
#define HOPPER_ONLY "//hopper "  // the backend removes this from the PTX
#else
#define HOPPER_ONLY
#endif
#define ARENA \
  uint arena; \
  asm volatile(HOPPER_ONLY "{ .shared .align 1024 .b8 memory[%1]; mov.u32 %0, memory; }" : "=r"(arena) : "n"(ARENA_BYTES));
#endif

#define PLAIN __global uchar *
#define COHERENT PLAIN
#define READ_ONLY __global const uchar *restrict
#define ARGUMENT(slot, width, Pointer) Pointer buffer##slot,
#define BIND(slot, width, access)       \
  __global bits##width* operand##slot = \
      (__global bits##width*)(buffer##slot + (size_t)parameters.skip##slot * BINDING_ALIGNMENT);
#define KERNEL(shared_arrays)                                                \
  __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void run( \
      OPERANDS(ARGUMENT) Parameters parameters) {                            \
    shared_arrays OPERANDS(BIND)
#define END_KERNEL }
