gpud_add_folder(gpud_keys USES gpud_state)
