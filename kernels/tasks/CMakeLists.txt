gpud_add_folder(gpud_tasks USES gpud_ops)
