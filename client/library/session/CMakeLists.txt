gpud_add_folder(gpud_session USES gpud_connection gpud_inference)
gpud_keep_small(gpud_session COLD EXCEPT kernel.cpp operations.cpp session.cpp tensor.cpp)
target_include_directories(gpud_session PRIVATE ../include)
