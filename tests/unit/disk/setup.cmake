# The stand-in for cuFile is built whole, and as an old library that has no statistics.
foreach(library cufile_whole cufile_old)
  add_library(${library} MODULE ${CMAKE_CURRENT_LIST_DIR}/standin/cufile.c)
  target_link_libraries(${library} PRIVATE disk)
endforeach()
target_compile_definitions(cufile_old PRIVATE OLD)

add_library(disk_fixtures INTERFACE)
add_dependencies(disk_fixtures cufile_whole cufile_old)
target_compile_definitions(disk_fixtures INTERFACE CUFILE_WHOLE="$<TARGET_FILE:cufile_whole>"
                                                   CUFILE_OLD="$<TARGET_FILE:cufile_old>")
list(APPEND libraries disk_fixtures ${CMAKE_DL_LIBS})

# cufile.h includes cuda.h.
set(hints HINTS ENV CUDA_HOME ENV CONDA_PREFIX PATHS /usr/local/cuda
          PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
find_path(FLEETBW_CUFILE_INCLUDE cufile.h ${hints}
          DOC "The folder of NVIDIA's cufile.h, to check our declarations against")
find_path(FLEETBW_CUDA_INCLUDE cuda.h ${hints})
if(FLEETBW_CUFILE_INCLUDE AND FLEETBW_CUDA_INCLUDE)
  target_include_directories(disk_fixtures SYSTEM INTERFACE ${FLEETBW_CUFILE_INCLUDE}
                                                            ${FLEETBW_CUDA_INCLUDE})
endif()
