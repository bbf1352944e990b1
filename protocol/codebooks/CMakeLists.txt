# Data alone, which the kernels and the reference both read.
gpud_add_layer(gpud_codebooks INTERFACE)
