# A .deb and an .rpm for each component and, where libraries are bundled, one tarball of both.
set(FLEETBW_PACKAGE_RELEASE 1 CACHE STRING "Tells packages of one version apart")
set(FLEETBW_GLIBC "" CACHE STRING "The oldest glibc that bundling packages accept")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The fleetbw maintainers")
set(CPACK_PACKAGE_VENDOR fleetbw)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Benchmarks for GPU fleets")
set(CPACK_PACKAGE_FILE_NAME fleetbw-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_COMPONENT_CONTROLLER_DESCRIPTION
    "The controller: measures hosts through their agents, keeps the results, and says\nwhich GPU is slow and why. It needs no CUDA.")
set(CPACK_COMPONENT_AGENT_DESCRIPTION
    "The agent: measures this host's NVIDIA GPUs for the controllers that its CA\nvouches for.")
if(NOT FLEETBW_CUDA)
  string(APPEND CPACK_COMPONENT_AGENT_DESCRIPTION "\nBuilt without CUDA: it can only simulate.")
endif()

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RELEASE ${FLEETBW_PACKAGE_RELEASE})
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_CONTROLLER_PACKAGE_RECOMMENDS fleetbw-agent) # for demo and run --local
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()

set(CPACK_RPM_COMPONENT_INSTALL ON)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_RELEASE ${FLEETBW_PACKAGE_RELEASE})
set(CPACK_RPM_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RPM_PACKAGE_GROUP Applications/System)
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_PACKAGE_REQUIRES_POST /usr/sbin/useradd)
set(CPACK_RPM_PACKAGE_AUTOPROV no)
set(CPACK_RPM_SPEC_INSTALL_POST /bin/true)
# Both packages may bundle a library, and would then claim one link under /usr/lib/.build-id.
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/lib/systemd /usr/lib/systemd/system
    /usr/share/man /usr/share/man/man1 /usr/share/bash-completion
    /usr/share/bash-completion/completions /usr/share/zsh /usr/share/zsh/site-functions)

if(FLEETBW_BUNDLE)
  set(CPACK_GENERATOR TGZ DEB RPM)
  set(CPACK_RPM_PACKAGE_AUTOREQ no)
  if(FLEETBW_GLIBC)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libc6 (>= ${FLEETBW_GLIBC})")
    set(CPACK_RPM_PACKAGE_REQUIRES "glibc >= ${FLEETBW_GLIBC}")
  endif()
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # libwebsockets loads its event loop as a plug-in, which dpkg-shlibdeps cannot see.
  if(FLEETBW_WEBSOCKETS_PLUG_IN)
    set(CPACK_DEBIAN_CONTROLLER_PACKAGE_DEPENDS "passwd, libwebsockets-evlib-uv")
  endif()
endif()

# dpkg and rpm run the same scripts.
foreach(component controller agent)
  string(TOUPPER ${component} upper)
  set(scripts ${CMAKE_CURRENT_BINARY_DIR}/scripts/${component})
  set(settings ${SETTINGS_${component}})
  string(JOIN " " units ${UNITS_${component}})
  configure_file(packages/postinst ${scripts}/postinst @ONLY)
  configure_file(packages/prerm ${scripts}/prerm @ONLY)
  set(CPACK_DEBIAN_${upper}_PACKAGE_NAME ${PACKAGE_${component}})
  set(CPACK_DEBIAN_${upper}_PACKAGE_CONTROL_EXTRA ${scripts}/postinst ${scripts}/prerm)
  set(CPACK_RPM_${upper}_PACKAGE_NAME ${PACKAGE_${component}})
  set(CPACK_RPM_${upper}_POST_INSTALL_SCRIPT_FILE ${scripts}/postinst)
  set(CPACK_RPM_${upper}_PRE_UNINSTALL_SCRIPT_FILE ${scripts}/prerm)
endforeach()

include(CPack)
