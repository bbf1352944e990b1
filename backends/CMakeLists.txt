add_subdirectory(interface)
add_subdirectory(common)

# gpud_add_backend(NAME SOURCE...): the module lib/gpud/NAME.so, as the target gpud_backend_NAME.
add_custom_target(gpud_backends)
function(gpud_add_backend name)
  gpud_add_layer(gpud_backend_${name} MODULE ${ARGN})
  set_target_properties(gpud_backend_${name} PROPERTIES
    OUTPUT_NAME ${name} PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/gpud")
  target_link_libraries(gpud_backend_${name} PRIVATE gpud_backend_interface)
  # Static libraries stay private, so that they cannot displace a driver's own copy.
  target_link_options(gpud_backend_${name} PRIVATE LINKER:--exclude-libs,ALL)
  add_dependencies(gpud_backends gpud_backend_${name})
endfunction()

foreach(backend IN LISTS GPUD_BACKENDS)
  add_subdirectory(${backend})
endforeach()
