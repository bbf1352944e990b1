// Catch2 3 comes with a main of its own.
#define CATCH_CONFIG_MAIN
#include "support/catch.hpp"
