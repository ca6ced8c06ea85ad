fleetbw_module(nccl USES backend PRIVATE ${CMAKE_DL_LIBS})
