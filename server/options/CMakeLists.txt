gpud_add_folder(gpud_options USES gpud_keys PRIVATELY gpud_manuals tomlplusplus::tomlplusplus)
target_compile_options(gpud_options PRIVATE $<$<CONFIG:Release>:-O1>)  # it runs once, and compiles slowly
