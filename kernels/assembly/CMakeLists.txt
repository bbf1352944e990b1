file(GLOB sources CONFIGURE_DEPENDS ../preludes/* ../skeletons/* ../ptx/* ../cooperative/*
  "${PROJECT_SOURCE_DIR}/protocol/*/*.inc")
set(generated "${PROJECT_BINARY_DIR}/kernels/generated")
add_custom_command(
  OUTPUT "${generated}/embedded_sources.hpp"
  COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${generated}/embedded_sources.hpp" "-DFILES=${sources}"
          -P "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
  DEPENDS ${sources} "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
  VERBATIM)

gpud_add_folder(gpud_assembly USES gpud_tasks PRIVATELY gpud_codebooks
  GENERATED "${generated}/embedded_sources.hpp")
target_include_directories(gpud_assembly SYSTEM PRIVATE "${generated}")
