find_package(hwy 1.0.3 CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET GLOBAL openblas)

add_subdirectory(simd)

gpud_add_backend(cpu backend.cpp block.cpp block_product.cpp decode.cpp evaluator.cpp launch.cpp map.cpp
  matmul.cpp pick.cpp places.cpp rank.cpp rates.cpp reduce.cpp routine.cpp scan.cpp thin_matmul.cpp
  thread_pool.cpp window.cpp window_lanes.cpp)
target_link_libraries(gpud_backend_cpu PRIVATE gpud_cpu_simd gpud_codebooks hwy::hwy_contrib
  PkgConfig::OPENBLAS Threads::Threads)
# Integers wrap and products are rounded, as on the devices.
target_compile_options(gpud_backend_cpu PRIVATE -fwrapv -ffp-contract=off
  -fno-trapping-math -fno-math-errno)
# A window's sum is no element-wise step, so its products need no rounding of their own.
set_source_files_properties(window_lanes.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
