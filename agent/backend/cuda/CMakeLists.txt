fleetbw_module(cuda_backend USES backend PRIVATE disk facts kernels nccl Threads::Threads ${CMAKE_DL_LIBS})
