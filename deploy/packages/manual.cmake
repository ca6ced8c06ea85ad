# Runs while installing: asks @package@, as installed, for the manual page of each of its commands.
function(fleetbw_ask form answer)
  set(emulator "@CMAKE_CROSSCOMPILING_EMULATOR@")
  execute_process(
    COMMAND ${CMAKE_COMMAND} -E env FLEETBW_HELP=${form} ${emulator}
            "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin/@package@" ${ARGN} --help
    OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(${answer} "${output}" PARENT_SCOPE)
endfunction()

function(fleetbw_write_pages folder)
  string(JOIN - name @package@ ${ARGN})
  fleetbw_ask(man page ${ARGN})
  file(WRITE "${folder}/${name}.1" "${page}")
  execute_process(COMMAND gzip -9n "${folder}/${name}.1" COMMAND_ERROR_IS_FATAL ANY)
  fleetbw_ask(words words ${ARGN})
  string(REGEX MATCHALL "\n[a-z][a-z0-9-]*" commands "\n${words}")
  foreach(command ${commands})
    string(STRIP ${command} command)
    fleetbw_write_pages("${folder}" ${ARGN} ${command})
  endforeach()
endfunction()

if("@CMAKE_CROSSCOMPILING@" STREQUAL "TRUE" AND "@CMAKE_CROSSCOMPILING_EMULATOR@" STREQUAL "")
  message(WARNING "No manual pages for @package@: set CMAKE_CROSSCOMPILING_EMULATOR to get them.")
else()
  set(pages "@CMAKE_CURRENT_BINARY_DIR@/manual/@component@")
  file(REMOVE_RECURSE "${pages}")
  fleetbw_write_pages("${pages}")
  file(INSTALL "${pages}/" DESTINATION "${CMAKE_INSTALL_PREFIX}/share/man/man1"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
endif()
