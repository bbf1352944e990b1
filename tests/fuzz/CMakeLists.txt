# With GPUD_LIBFUZZER these are libFuzzer programs, and otherwise each is a short seeded pass.
add_library(gpud_fuzz_driver OBJECT driver.cpp)
target_link_libraries(gpud_fuzz_driver PUBLIC gpud_test_support)
target_compile_options(gpud_fuzz_driver PUBLIC -O0)
if(GPUD_LIBFUZZER)
  target_compile_definitions(gpud_fuzz_driver PRIVATE GPUD_LIBFUZZER)
  target_link_options(gpud_fuzz_driver PUBLIC -fsanitize=fuzzer)
endif()

add_custom_target(gpud_fuzzers)
foreach(name commands frame_reader npy_reader replies)
  add_executable(gpud_fuzz_${name} ${name}.cpp)
  target_link_libraries(gpud_fuzz_${name} PRIVATE gpud_fuzz_driver)
  add_dependencies(gpud_fuzzers gpud_fuzz_${name})
endforeach()

target_link_libraries(gpud_fuzz_commands PRIVATE gpud_worker gpud_reference)
target_link_libraries(gpud_fuzz_npy_reader PRIVATE gpuctl_npy)
