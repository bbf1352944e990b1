gpud_add_layer(gpud_backend_common STATIC device_classes.cpp driver_files.cpp kernel_device.cpp
  user_source.cpp)
target_link_libraries(gpud_backend_common PUBLIC gpud_backend_interface gpud_assembly
  PRIVATE gpud_codebooks)
