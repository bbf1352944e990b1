// The kernel dialect in CUDA C. docs/kernels.md lists what a prelude defines.

typedef unsigned int uint;
typedef long long int64_t;
typedef unsigned long long uint64_t;
typedef unsigned char bits8;
typedef unsigned short bits16;
typedef unsigned int bits32;
typedef unsigned long long bits64;

#define FUNCTION __device__ __forceinline__
#define PRECISE  // the compiler is told not to contract
#define UNUSED(x) (void)(x)
#define UNROLL _Pragma("unroll")
#define CAST(Type, x) ((Type)(x))
#define MAKE_BITS64(low, high) ((bits64)(high) << 32 | (low))
#define BITS_OF_FLOAT(x) __float_as_uint(x)
#define FLOAT_OF_BITS(x) __uint_as_float(x)
#define BITS_OF_DOUBLE(x) ((bits64)__double_as_longlong(x))
#define NEXT_BITS64(bits, is_up) ((is_up) ? (bits) + 1u : (bits) - 1u)
#define DOUBLE_OF_BITS(x) __longlong_as_double((int64_t)(x))
#define BITS_OF_INT64(x) ((bits64)(x))
#define INT64_OF_BITS(x) ((int64_t)(x))

FUNCTION float native_decode_f16(uint bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((bits16)bits));
  return value;
}

// Given the halves apart, NVRTC would repeat for each whatever arithmetic made the pair.
FUNCTION float decode_f16_of_pair(uint pair, int high) {
  bits16 first, second;
  asm("mov.b32 {%0, %1}, %2;" : "=h"(first), "=h"(second) : "r"(pair));
  return native_decode_f16(high == 0 ? first : second);
}

FUNCTION uint native_encode_f16(float value) {
  bits16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

#if PTX_ARCHITECTURE >= 80
FUNCTION uint native_encode_bf16(float value) {
  bits16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#define NATIVE_ENCODE_BF16(value) native_encode_bf16(value)
#endif

#define NATIVE_DECODE_F16(bits) native_decode_f16(bits)
#define NATIVE_ENCODE_F16(value) native_encode_f16(value)

FUNCTION float multiply_add(float a, float b, float c) {
  return fmaf(a, b, c);
}
FUNCTION double multiply_add(double a, double b, double c) {
  return fma(a, b, c);
}
template <class Integer>
FUNCTION Integer multiply_add(Integer a, Integer b, Integer c) {
  return a * b + c;
}

// CUDA's own vector types have no arithmetic.
template <class Lane>
struct __align__(16) Quad {
  Lane x, y, z, w;
};
template <class Lane>
FUNCTION Quad<Lane> multiply_add(Quad<Lane> a, Lane b, Quad<Lane> c) {
  return {multiply_add(a.x, b, c.x), multiply_add(a.y, b, c.y), multiply_add(a.z, b, c.z),
          multiply_add(a.w, b, c.w)};
}
typedef Quad<float> quad_float;
typedef Quad<double> quad_double;
typedef Quad<int> quad_int;
typedef uint4 quad_uint;
typedef Quad<int64_t> quad_int64_t;
#define MAKE_QUAD(Type, x, y, z, w) (Type{x, y, z, w})
#define ADD_PRODUCT(sum, quad, factor) sum = multiply_add(quad, factor, sum);

// By way of this, a slot may be a macro.
#define OPERAND(slot) operand##slot
#define LOAD8(slot, index) ((uint)OPERAND(slot)[index])
#define LOAD16(slot, index) ((uint)OPERAND(slot)[index])
#define LOAD32(slot, index) (OPERAND(slot)[index])
#define LOAD64(slot, index) (OPERAND(slot)[index])
#define LOAD_WORD(slot, index) (((const uint*)OPERAND(slot))[index])
#if PACKS_ARE_READ_ONLY
// As __ldg, which NVRTC would not take out where it is repeated.
FUNCTION quad_uint load_read_only(const quad_uint* address) {
  quad_uint pack;
  asm("ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(pack.x), "=r"(pack.y), "=r"(pack.z), "=r"(pack.w) : "l"(address));
  return pack;
}
#define LOAD128(slot, index) load_read_only((const quad_uint*)OPERAND(slot) + (index))
#else
#define LOAD128(slot, index) (((const quad_uint*)OPERAND(slot))[index])
#endif
#define STORE8(slot, index, bits) OPERAND(slot)[index] = (bits8)(bits)
#define STORE16(slot, index, bits) OPERAND(slot)[index] = (bits16)(bits)
#define STORE32(slot, index, bits) OPERAND(slot)[index] = (bits)
#define STORE64(slot, index, bits) OPERAND(slot)[index] = (bits)
#define STORE128(slot, index, bits) ((quad_uint*)OPERAND(slot))[index] = (bits)
#define RAISE32(slot, index, bits) atomicMax(OPERAND(slot) + (index), bits)

struct Parameters {
  int values[PARAMETER_COUNT];
};
#define PARAMETER(index) parameters.values[index]

#define LOCAL_ID ((int)threadIdx.x)
#define GROUP_ID ((int)(blockIdx.x + blockIdx.y * gridDim.x))
#define SHARED(Type, name, count) __shared__ Type name[count];
#define SHARED_COMPONENT(quad, e) (((float*)&(quad))[e])
#define SHARED_WORD(quad, e) (((uint*)&(quad))[e])
#define EXCHANGE(value, apart) __shfl_xor_sync(0xffffffffu, value, apart)
#define BYTE_DOT(a, b, sum) __dp4a((int)(a), (int)(b), sum)
#define BARRIER() __syncthreads()
#define GLOBAL_BARRIER() __syncthreads()

// For kernels/ptx.
typedef unsigned long long Address;
#define INLINE FUNCTION
#define HOPPER_ONLY
#define ADDRESS_OF(slot, index) ((Address)(operand##slot + (index)))
#define ARENA                                      \
  extern __shared__ __align__(1024) char memory[]; \
  uint arena = (uint)__cvta_generic_to_shared(memory);

// Left to itself, NVRTC spends so many registers on a thread that too few are in flight.
#if GROUPS_PER_CORE > 0
#define BOUNDS GROUP_SIZE, GROUPS_PER_CORE
#else
#define BOUNDS GROUP_SIZE
#endif

#define ARGUMENT(slot, width, access) bits##width *operand##slot,
#define KERNEL(shared_arrays)                          \
  extern "C" __global__ void __launch_bounds__(BOUNDS) \
      run(OPERANDS(ARGUMENT) Parameters parameters) {  \
    shared_arrays
#define END_KERNEL }
