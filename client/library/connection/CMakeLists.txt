gpud_add_folder(gpud_connection USES gpud_transport Threads::Threads PRIVATELY ${CMAKE_DL_LIBS})
gpud_keep_small(gpud_connection COLD)
