// libgpud for C++17. gpud.h states each call's contract; here handles free themselves, copies of a
// handle share it, and failures throw gpud::Error.
#pragma once

#include <gpud/kernel.hpp>
#include <gpud/operations.hpp>
#include <gpud/pool.hpp>
#include <gpud/profile.hpp>
#include <gpud/program.hpp>
#include <gpud/server.hpp>
