gpud_add_folder(gpud_ops USES gpud_tensor)
gpud_keep_small(gpud_ops)
