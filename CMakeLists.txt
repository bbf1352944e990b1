cmake_minimum_required(VERSION 3.21)
project(gpud VERSION 0.1.0 LANGUAGES C CXX)

option(GPUD_DAEMON "Build the daemon; off leaves libgpud and gpuctl, which need no GPU SDK" ON)
option(GPUD_TESTS "Build the tests and benchmarks" OFF)
option(GPUD_WERROR "Treat warnings as errors" OFF)
set(GPUD_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")
set(GPUD_BACKENDS "cuda;opencl;vulkan;cpu" CACHE STRING "Backends to build; cuda only if found")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the layout of an installation, since programs find each other by relative path.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)
if(GPUD_WERROR)
  add_compile_options(-Werror)
endif()
if(GPUD_SANITIZE)
  add_compile_options(-fsanitize=${GPUD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${GPUD_SANITIZE})
endif()

include(cmake/Layers.cmake)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(protocol)
add_subdirectory(client)
if(GPUD_DAEMON)
  add_subdirectory(kernels)
  add_subdirectory(backends)
  add_subdirectory(server)
endif()
