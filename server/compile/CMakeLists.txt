gpud_add_folder(gpud_compile USES gpud_verify)
