# The stand-in for NCCL is built whole, and as a release before 2.13.
foreach(library nccl_whole nccl_old)
  add_library(${library} MODULE ${CMAKE_CURRENT_LIST_DIR}/standin/nccl.c)
  target_link_libraries(${library} PRIVATE nccl)
endforeach()
target_compile_definitions(nccl_old PRIVATE OLD)

add_library(nccl_fixtures INTERFACE)
add_dependencies(nccl_fixtures nccl_whole nccl_old)
target_compile_definitions(nccl_fixtures INTERFACE NCCL_WHOLE="$<TARGET_FILE:nccl_whole>"
                                                   NCCL_OLD="$<TARGET_FILE:nccl_old>")
list(APPEND libraries nccl_fixtures ${CMAKE_DL_LIBS})

find_path(FLEETBW_NCCL_INCLUDE nccl.h HINTS ENV NCCL_HOME ENV CONDA_PREFIX PATH_SUFFIXES include
          DOC "The folder of NVIDIA's nccl.h, to check our declarations against")
if(FLEETBW_NCCL_INCLUDE AND FLEETBW_CUDA) # it includes CUDA's headers
  target_include_directories(nccl_fixtures SYSTEM INTERFACE ${FLEETBW_NCCL_INCLUDE}
                                                            ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_compile_definitions(nccl_fixtures INTERFACE NCCL_HEADER)
endif()
