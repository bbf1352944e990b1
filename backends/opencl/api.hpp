#pragma once

// The target stays at 1.1, so that nothing newer can be called.
#define CL_TARGET_OPENCL_VERSION 110
#define CL_HPP_TARGET_OPENCL_VERSION 110
#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/opencl.h>

// The C++ header of 2024.10 wraps this extension with a call of 1.2, whatever the target.
#undef cl_khr_external_memory
#include <CL/opencl.hpp>
