# Script: writes OUTPUT, a header with one string constant for each of FILES, named after the file.
set(header "#pragma once\n#include <string_view>\nnamespace gpud::core::kernels::embedded {\n")
foreach(path IN LISTS FILES)
  get_filename_component(name "${path}" NAME_WE)
  file(READ "${path}" contents)
  string(APPEND header "constexpr std::string_view ${name} = R\"embedded(${contents})embedded\";\n")
endforeach()
file(WRITE "${OUTPUT}" "${header}}\n")
