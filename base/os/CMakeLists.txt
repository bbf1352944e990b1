# Every system call that libgpud makes is in this folder.
gpud_add_folder(gpud_os USES gpud_base Threads::Threads PRIVATELY ${CMAKE_DL_LIBS})
gpud_keep_small(gpud_os COLD)
