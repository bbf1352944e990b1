gpud_add_layer(gpud_cpu_simd STATIC kernels.cpp)
target_link_libraries(gpud_cpu_simd PUBLIC gpud_tensor hwy::hwy PRIVATE gpud_codebooks)
# The kernels say where a product is fused with a sum, and what to unroll.
target_compile_options(gpud_cpu_simd PRIVATE -ffp-contract=off $<$<CONFIG:Release>:-O2>)
