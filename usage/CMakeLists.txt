gpud_add_layer(gpud_usage INTERFACE)
target_link_libraries(gpud_usage INTERFACE CLI11::CLI11)
