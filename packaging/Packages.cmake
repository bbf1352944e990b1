set(debian "${CMAKE_CURRENT_SOURCE_DIR}/debian")
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The gpud project")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_COMPONENTS_ALL ${components})
set(CPACK_SET_DESTDIR ON) # for /etc
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PROJECT_CONFIG_FILE "${debian}/Options.cmake")

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS "${PROJECT_BINARY_DIR}/lib")

function(describe_package name section description)
  string(TOUPPER ${name} upper)
  set(CPACK_DEBIAN_${upper}_PACKAGE_NAME ${name} PARENT_SCOPE)
  set(CPACK_DEBIAN_${upper}_PACKAGE_SECTION ${section} PARENT_SCOPE)
  set(CPACK_DEBIAN_${upper}_DESCRIPTION "${description}" PARENT_SCOPE)
endfunction()

describe_package(gpud net "The daemon, which lends this machine's devices to clients.")
set(CPACK_DEBIAN_GPUD_PACKAGE_DEPENDS libvulkan1) # it is loaded, not linked
set(CPACK_DEBIAN_GPUD_PACKAGE_RECOMMENDS gpuctl)
set(CPACK_DEBIAN_GPUD_PACKAGE_SUGGESTS "avahi-utils, mesa-vulkan-drivers, pocl-opencl-icd")
set(CPACK_DEBIAN_GPUD_PACKAGE_CONTROL_EXTRA
  "${debian}/conffiles" "${debian}/postinst" "${debian}/prerm" "${debian}/postrm")

describe_package(gpuctl utils "The command-line client, and the manual.")
set(CPACK_DEBIAN_GPUCTL_PACKAGE_DEPENDS "libgpud (>= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_GPUCTL_PACKAGE_SUGGESTS avahi-utils)

describe_package(libgpud libs "The client library, and its plugins for ggml and ONNX Runtime.")
set(CPACK_DEBIAN_LIBGPUD_PACKAGE_CONTROL_EXTRA "${debian}/triggers")

describe_package(libgpud-dev libdevel "The client library's C and C++ headers.")
set(CPACK_DEBIAN_LIBGPUD-DEV_PACKAGE_DEPENDS "libgpud (= ${PROJECT_VERSION})")

include(CPack)
