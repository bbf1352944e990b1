gpud_add_folder(gpud_process USES gpud_backend_interface gpud_transport Threads::Threads
  PRIVATELY spdlog::spdlog)
