gpud_add_folder(gpud_inference USES gpud_ops)
gpud_keep_small(gpud_inference)
