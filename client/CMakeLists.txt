# Thin clients build the library with compilers as old as GCC 7.
set(CMAKE_CXX_STANDARD 17)

gpud_add_layer(gpud_client SHARED
  api/basics.cpp api/inspection.cpp api/operations.cpp api/programs.cpp api/sessions.cpp
  api/tensors.cpp api/usage.cpp connection.cpp interruption.cpp measuring.cpp operations.cpp
  recording.cpp route.cpp server.cpp session.cpp system.cpp tensor.cpp weights.cpp)
add_library(gpud::gpud ALIAS gpud_client)
set_target_properties(gpud_client PROPERTIES OUTPUT_NAME gpud VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(gpud_client PUBLIC include)
target_link_libraries(gpud_client PRIVATE gpud_protocol Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(gpud_client PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

if(NOT SKBUILD)
  add_subdirectory(cli)
  add_subdirectory(ggml)
endif()
if(GPUD_PYTHON)
  add_subdirectory(python)
endif()
