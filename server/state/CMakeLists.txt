gpud_add_folder(gpud_state USES gpud_process nlohmann_json::nlohmann_json)
