gpud_add_folder(gpud_device USES gpud_io gpud_runtime PRIVATELY ${CMAKE_DL_LIBS})
