gpud_add_folder(gpud_tensor USES gpud_base)
gpud_keep_small(gpud_tensor)
