// The kernel dialect in GLSL for Vulkan 1.1. docs/kernels.md lists what a prelude defines.

#extension GL_EXT_control_flow_attributes : require
#if HAS_I64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif
#if NARROW_STORAGE
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#endif

#if SUBGROUP_SIZE > 1
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#if HAS_BYTE_DOTS
#extension GL_EXT_spirv_intrinsics : require
#endif

#ifdef COOPERATIVE
#pragma use_vulkan_memory_model
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#if MULTIPLIES_BF16
#extension GL_EXT_bfloat16 : require
#define Half bfloat16_t
#else
#define Half float16_t
#endif
#if COOPERATIVE == 2
#extension GL_NV_cooperative_matrix2 : require
#endif
#endif

#define bits32 uint
#define bits64 uvec2  // so that devices without 64-bit integers can move them
#define quad_float vec4
#define quad_double dvec4
#define quad_int ivec4
#define quad_uint uvec4
#define quad_int64_t i64vec4
#define MAKE_QUAD(Type, x, y, z, w) Type(x, y, z, w)

// NVIDIA's driver fuses nothing by itself in a shader that has float controls.
#define MULTIPLY_ADD(Quad, Scalar, result) \
  Quad multiply_add(Quad quad, Scalar factor, Quad sum) { return result; }
MULTIPLY_ADD(float, float, fma(quad, factor, sum))
MULTIPLY_ADD(vec4, float, fma(quad, vec4(factor), sum))
MULTIPLY_ADD(ivec4, int, quad * factor + sum)
MULTIPLY_ADD(uvec4, uint, quad * factor + sum)
#if HAS_F64
MULTIPLY_ADD(dvec4, double, fma(quad, dvec4(factor), sum))
#endif
#if HAS_I64
MULTIPLY_ADD(i64vec4, int64_t, quad * factor + sum)
#endif
#define ADD_PRODUCT(sum, quad, factor) sum = multiply_add(quad, factor, sum);

#define FUNCTION
#define PRECISE precise
#define UNUSED(x)
#define UNROLL [[unroll]]
#define CAST(Type, x) Type(x)
#define MAKE_BITS64(low, high) uvec2(low, high)
#define BITS_OF_FLOAT(x) floatBitsToUint(x)
#define FLOAT_OF_BITS(x) uintBitsToFloat(x)
#define BITS_OF_DOUBLE(x) unpackDouble2x32(x)
#define NEXT_BITS64(bits, is_up) \
  ((is_up) ? (bits) + uvec2(1u, (bits).x == 0xffffffffu) : (bits) - uvec2(1u, (bits).x == 0u))
#define DOUBLE_OF_BITS(x) packDouble2x32(x)
#define BITS_OF_INT64(x) unpackUint2x32(uint64_t(x))
#define INT64_OF_BITS(x) int64_t(packUint2x32(x))

#define NATIVE_DECODE_F16(bits) unpackHalf2x16(bits).x
#define encode_exact_f16(value) packHalf2x16(vec2(value, 0.0))

// packHalf2x16 may round either way. This counts the value in units of its f16's last place.
uint nearest_f16(uint bits) {
  const uint least_normal = 0x38800000u, past_greatest = 0x47800000u;
  uint magnitude = min(bits & 0x7fffffffu, past_greatest);
  uint exponent = max(magnitude & 0x7f800000u, least_normal);
  uint units = uint(roundEven(uintBitsToFloat(magnitude) * uintBitsToFloat((264u << 23) - exponent)));
  return (exponent - least_normal >> 13) + units | bits >> 16 & 0x8000u | (bits << 1 > 0xff000000u ? 0x200u : 0u);
}
#define NATIVE_ENCODE_F16(value) nearest_f16(floatBitsToUint(value))

float decode_f16_of_pair(uint pair, int high) {
  return high == 0 ? unpackHalf2x16(pair).x : unpackHalf2x16(pair).y;
}

// By way of these, a slot may be a macro.
#define OPERAND(slot) operand##slot
#define WORDS_OF(slot) words##slot
#define PACKS_OF(slot) packs##slot
#define LOAD32(slot, index) (OPERAND(slot)[index])
#define LOAD64(slot, index) (OPERAND(slot)[index])
#define LOAD_WORD(slot, index) (WORDS_OF(slot)[index])
#define LOAD128(slot, index) (PACKS_OF(slot)[index])
#define STORE32(slot, index, bits) OPERAND(slot)[index] = (bits)
#define STORE64(slot, index, bits) OPERAND(slot)[index] = (bits)
#define STORE128(slot, index, bits) PACKS_OF(slot)[index] = (bits)
#define RAISE32(slot, index, bits) atomicMax(OPERAND(slot)[index], bits)

#if NARROW_STORAGE
#define bits8 uint8_t
#define bits16 uint16_t
#define LOAD8(slot, index) uint(OPERAND(slot)[index])
#define LOAD16(slot, index) uint(OPERAND(slot)[index])
// The z is always 0. Without it, spirv-opt may fold a value to a narrow constant, which is invalid.
#define STORE8(slot, index, bits) OPERAND(slot)[index] = uint8_t((bits) | gl_WorkGroupID.z)
#define STORE16(slot, index, bits) OPERAND(slot)[index] = uint16_t((bits) | gl_WorkGroupID.z)
#else
// Narrow elements share words, and other threads may be storing the neighbours.
#define bits8 uint
#define bits16 uint
#define LOAD8(slot, index) bitfieldExtract(OPERAND(slot)[(index) >> 2], ((index) & 3) * 8, 8)
#define LOAD16(slot, index) bitfieldExtract(OPERAND(slot)[(index) >> 1], ((index) & 1) * 16, 16)
#define STORE_FIELD(slot, word, shift, mask, bits)        \
  {                                                       \
    uint field = (bits) << (shift);                       \
    atomicAnd(OPERAND(slot)[word], ~((mask) << (shift))); \
    atomicOr(OPERAND(slot)[word], field);                 \
  }
#define STORE8(slot, index, bits) STORE_FIELD(slot, (index) >> 2, ((index) & 3) * 8, 0xffu, bits)
#define STORE16(slot, index, bits) STORE_FIELD(slot, (index) >> 1, ((index) & 1) * 16, 0xffffu, bits)
#endif

layout(local_size_x = GROUP_SIZE) in;

// The next launch's parameters follow these, past their padding.
#define PADDED_PARAMETER_BYTES ((4 * PARAMETER_COUNT + BINDING_ALIGNMENT - 1) / BINDING_ALIGNMENT * BINDING_ALIGNMENT)
layout(std140, binding = 0) uniform Parameters { ivec4 parameters[PADDED_PARAMETER_BYTES / 16]; uint next_launch; };
#define PARAMETER(index) parameters[(index) / 4][(index) % 4]
// The store keeps the load from being dropped. It never happens, since z is always 0.
#define PREFETCH_PARAMETERS(slot) if ((next_launch & gl_WorkGroupID.z) != 0u) WORDS_OF(slot)[0] = 0u;

#define PLAIN
#define COHERENT coherent
#define READ_ONLY readonly
#define BIND_AS(slot, access, Type, name) \
  layout(std430, binding = 1 + slot) access buffer Block_##name##slot { Type name##slot[]; };
#ifdef COOPERATIVE
#define FLOAT_OF_WIDTH_8 uint  // only `after` has operands of these widths
#define FLOAT_OF_WIDTH_64 uint
#define FLOAT_OF_WIDTH_16 Half
#define FLOAT_OF_WIDTH_32 float
#define BIND_FLOATS(slot, width, access) BIND_AS(slot, access, FLOAT_OF_WIDTH_##width, floats)
#else
#define BIND_FLOATS(slot, width, access)
#endif
#define BIND(slot, width, access)                                                \
  BIND_AS(slot, access, bits##width, operand) BIND_AS(slot, access, uint, words) \
  BIND_AS(slot, access, uvec4, packs) BIND_FLOATS(slot, width, access)

OPERANDS(BIND)

#if SUBGROUP_SIZE > 1
// Nothing says which threads share a subgroup, so they are numbered by it.
#define LOCAL_ID int(gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID)
#define EXCHANGE(value, apart) subgroupShuffleXor(value, apart)
#else
#define LOCAL_ID int(gl_LocalInvocationID.x)
#endif

#if HAS_BYTE_DOTS
// SPIR-V's OpSDot, which older versions of glslang have no name for.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int signed_dot(uint a, uint b, spirv_literal int format);
#define BYTE_DOT(a, b, sum) (signed_dot(a, b, 0) + (sum))
#endif

#define GROUP_ID int(gl_WorkGroupID.x + gl_WorkGroupID.y * gl_NumWorkGroups.x)
#define SHARED(Type, name, count) shared Type name[count];
#define SHARED_COMPONENT(quad, e) quad[e]
#define SHARED_WORD(quad, e) quad[e]
#define BARRIER() barrier()
#define GLOBAL_BARRIER() { groupMemoryBarrier(); barrier(); }

#define KERNEL(shared_arrays) shared_arrays void main() {
#define END_KERNEL }
