find_package(PkgConfig REQUIRED)
pkg_check_modules(XXHASH REQUIRED libxxhash>=0.8)  # only its header is used

gpud_add_folder(gpud_base)
gpud_keep_small(gpud_base)
target_include_directories(gpud_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})
target_compile_definitions(gpud_base PUBLIC GPUD_VERSION="${PROJECT_VERSION}")

add_subdirectory(os)
