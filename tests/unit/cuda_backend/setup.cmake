list(APPEND libraries CUDA::toolkit)
