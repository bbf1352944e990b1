find_package(PkgConfig REQUIRED)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET GLOBAL openblas)

gpud_add_backend(cpu backend.cpp block.cpp dot_product.cpp evaluator.cpp launch.cpp map.cpp
  matmul.cpp pick.cpp places.cpp quantized.cpp rates.cpp reduce.cpp routine.cpp thread_pool.cpp)
target_link_libraries(gpud_backend_cpu PRIVATE PkgConfig::OPENBLAS Threads::Threads)
# Integers wrap and products are rounded, as on the devices.
target_compile_options(gpud_backend_cpu PRIVATE -fwrapv -ffp-contract=off
  -fno-trapping-math -fno-math-errno)
