fleetbw_module(disk USES backend PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
