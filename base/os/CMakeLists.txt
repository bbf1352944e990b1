gpud_add_folder(gpud_os USES gpud_base)
gpud_keep_small(gpud_os COLD)
