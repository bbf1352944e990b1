# Included while installing: the files that `program` writes of itself, by way of `scratch`.
set(templates "${CMAKE_CURRENT_LIST_DIR}")

function(install_manual name section)
  execute_process(COMMAND "${program}" --manual OUTPUT_VARIABLE options
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(page "${scratch}/${name}.${section}")
  configure_file("${templates}/man/${name}.${section}.in" "${page}" @ONLY)
  file(INSTALL "${page}" DESTINATION "${CMAKE_INSTALL_PREFIX}/share/man/man${section}")
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()

# Only where systemd finds the unit, and never over an administrator's file.
function(install_configuration)
  if(NOT CMAKE_INSTALL_PREFIX MATCHES "^/usr(/local)?/?$" OR EXISTS "$ENV{DESTDIR}/etc/gpud/gpud.toml")
    return()
  endif()
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env --unset=GPUD_BACKENDS
            "${program}" --state-dir /var/lib/gpud --print-config
    OUTPUT_FILE "${scratch}/gpud.toml" COMMAND_ERROR_IS_FATAL ANY)
  file(INSTALL "${scratch}/gpud.toml" DESTINATION /etc/gpud
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
endfunction()
