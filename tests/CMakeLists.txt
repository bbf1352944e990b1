find_package(Catch2 REQUIRED)
if(Catch2_VERSION VERSION_LESS 3)
  add_library(gpud_test_main STATIC support/catch_main.cpp)
  target_include_directories(gpud_test_main PRIVATE .)
  target_compile_options(gpud_test_main PRIVATE -O0 -fno-sanitize=all)
  target_link_libraries(gpud_test_main PUBLIC Catch2::Catch2)
else()
  add_library(gpud_test_main ALIAS Catch2::Catch2WithMain)
endif()

set(host linux)
if(WIN32)
  set(host wine)
endif()
add_library(gpud_test_support STATIC support/daemon.cpp support/sockets.cpp support/${host}/host.cpp)
target_include_directories(gpud_test_support PUBLIC . support/${host})
target_link_libraries(gpud_test_support PUBLIC gpud::gpud gpud_transport Threads::Threads)

# gpud_add_suite(NAME SOURCE...): the program bin/gpud_NAME_tests.
function(gpud_add_suite name)
  list(TRANSFORM ARGN PREPEND ${name}/)
  add_executable(gpud_${name}_tests ${ARGN})
  target_link_libraries(gpud_${name}_tests PRIVATE gpud_test_support gpud_test_main)
  # Test cases are slow to optimise and quick to run, and most of the rest is Catch2's header.
  target_compile_options(gpud_${name}_tests PRIVATE -O0)
  set_target_properties(gpud_${name}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 11)
  if(CMAKE_BUILD_TYPE STREQUAL "Release")
    list(FILTER ARGN EXCLUDE REGEX "_test.cpp$")
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O1)
  endif()
endfunction()

if(WIN32)
  target_link_libraries(gpud_test_support PRIVATE gpud_cli_os)
  add_executable(through_wine support/wine/through_wine.cpp)
  target_link_libraries(through_wine PRIVATE gpud_test_support gpud_cli_os)
  target_compile_options(gpud_test_support INTERFACE -Wa,-mbig-obj)
else()
  # Windows has no fork, no daemon of its own, and no Linux user.
  set(linux_only fork_test.cpp same_machine_test.cpp)
endif()
gpud_add_suite(faults
  client_test.cpp commands_test.cpp keys_test.cpp resume_test.cpp sharing_test.cpp weights_test.cpp
  wire_test.cpp workers_test.cpp ${linux_only} peer.cpp proxy.cpp)
if(NOT GPUD_DAEMON) # test-arm.sh and test-windows.sh run those against another build's daemon
  return()
endif()
add_dependencies(gpud_test_support gpud)

gpud_add_suite(conformance
  attention_test.cpp caches_test.cpp chunks_test.cpp composed_test.cpp elementwise_test.cpp
  every_op_test.cpp fast_test.cpp functions_test.cpp fusion_test.cpp images_test.cpp
  indexing_test.cpp matmul_test.cpp memory_test.cpp movement_test.cpp normalising_test.cpp
  programs_test.cpp quantized_test.cpp reductions_test.cpp scalars_test.cpp statistics_test.cpp
  sum_test.cpp tuning_test.cpp program_cache_test.cpp
  attention_checks.cpp checks.cpp convolution_checks.cpp fast_checks.cpp placement.cpp rig.cpp)
target_link_libraries(gpud_conformance_tests PRIVATE gpud_reference nlohmann_json::nlohmann_json)
gpud_add_suite(backends sequence_test.cpp shared_device.cpp)
target_link_libraries(gpud_backends_tests PRIVATE gpud_backend_interface ${CMAKE_DL_LIBS})
gpud_add_suite(unit
  auto_choice_test.cpp compile_queue_test.cpp damage_test.cpp graph_test.cpp kernel_cache_test.cpp
  slices_test.cpp protocol_test.cpp views_test.cpp c_program.c)
target_link_libraries(gpud_unit_tests PRIVATE gpud_supervisor gpud_worker gpud_backend_common)
if(TARGET gpuctl_verdict)
  target_sources(gpud_unit_tests PRIVATE unit/verdict_test.cpp)
  target_link_libraries(gpud_unit_tests PRIVATE gpuctl_verdict)
endif()
if(TARGET gpud_cpu_simd)
  gpud_add_suite(simd products_test.cpp)
  target_link_libraries(gpud_simd_tests PRIVATE gpud_cpu_simd gpud_reference)
endif()

# The plugin is tested in a real ggml. scripts/packages.sh puts one here, for this machine.
set(GPUD_TEST_GGML "${PROJECT_SOURCE_DIR}/build/ggml" CACHE PATH "An installed ggml to test the plugin in")
if(EXISTS "${GPUD_TEST_GGML}/include/ggml.h" AND NOT CMAKE_CROSSCOMPILING)
  gpud_add_suite(ggml failures_test.cpp in_place_test.cpp loading_test.cpp ops_test.cpp
    remote_test.cpp graphs.cpp other_ggml.cpp ../faults/proxy.cpp)
  add_dependencies(gpud_ggml_tests gpud_ggml)
  set_target_properties(gpud_ggml_tests PROPERTIES ENABLE_EXPORTS ON) # for other_ggml.cpp
  target_include_directories(gpud_ggml_tests SYSTEM PRIVATE "${GPUD_TEST_GGML}/include")
  foreach(library ggml ggml-cpu ggml-base)
    target_link_libraries(gpud_ggml_tests PRIVATE "${GPUD_TEST_GGML}/lib/lib${library}.so")
  endforeach()
  target_link_libraries(gpud_ggml_tests PRIVATE ${CMAKE_DL_LIBS})
endif()

add_test(NAME all COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" "${PROJECT_BINARY_DIR}")

function(gpud_add_mock name source)
  add_library(gpud_mock_${name} MODULE mocks/${source})
  set_target_properties(gpud_mock_${name} PROPERTIES
    OUTPUT_NAME ${name} PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/mocks")
  target_include_directories(gpud_mock_${name} PRIVATE .)
endfunction()

gpud_add_mock(backend backend.cpp)
target_link_libraries(gpud_mock_backend PRIVATE gpud_backend_interface ${CMAKE_DL_LIBS})
gpud_add_mock(no_netlink no_netlink.cpp)
foreach(fault CRASH HANG BROKEN)
  string(TOLOWER icd_${fault} name)
  gpud_add_mock(${name} icd.c)
  target_compile_definitions(gpud_mock_${name} PRIVATE FAULT=${fault})
endforeach()

if(TARGET gpud_backend_opencl)
  gpud_add_mock(opencl_shim opencl_shim.cpp)
  target_compile_definitions(gpud_mock_opencl_shim PRIVATE CL_TARGET_OPENCL_VERSION=110)
  target_link_libraries(gpud_mock_opencl_shim PRIVATE ${CMAKE_DL_LIBS})
endif()
if(TARGET gpud_backend_vulkan)
  gpud_add_mock(vulkan_shim vulkan_shim.cpp)
  target_include_directories(gpud_mock_vulkan_shim SYSTEM PRIVATE
    $<TARGET_PROPERTY:gpud_volk,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(gpud_mock_vulkan_shim PRIVATE ${CMAKE_DL_LIBS})
endif()
if(TARGET gpud_backend_cuda)
  find_package(CUDAToolkit REQUIRED)
  gpud_add_mock(cuda_shim cuda_shim.cpp)
  target_link_libraries(gpud_mock_cuda_shim PRIVATE CUDA::toolkit)
  gpud_add_mock(cuda_card cuda_card.cpp)
  target_link_libraries(gpud_mock_cuda_card PRIVATE -Wl,--no-as-needed CUDA::nvrtc ${CMAKE_DL_LIBS})
  # The toolkit's stub lets the backend load on a machine with no driver.
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib/mocks")
  file(CREATE_LINK "${CUDA_cuda_driver_LIBRARY}" "${PROJECT_BINARY_DIR}/lib/mocks/libcuda.so.1" SYMBOLIC)
endif()

add_subdirectory(bench)
add_subdirectory(fuzz)
