gpud_add_folder(gpud_worker USES gpud_tuning gpud_verify)
