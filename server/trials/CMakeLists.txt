gpud_add_folder(gpud_trials USES gpud_device)
