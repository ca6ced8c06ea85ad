fleetbw_module(cuda_backend USES backend PRIVATE facts kernels nccl Threads::Threads ${CMAKE_DL_LIBS})
