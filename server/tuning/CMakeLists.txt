gpud_add_folder(gpud_tuning USES gpud_trials)
