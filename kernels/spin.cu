/* Kernels that only wait. */
#include "device.cuh"

static __global__ void wait_for_gate(kernel_flags *gate, uint64_t timeout_ns)
{
    uint64_t start = global_ns();
    while (!gate->open) {
        if (global_ns() - start > timeout_ns) {
            gate->timed_out = 1;
            return;
        }
    }
}

static __global__ void wait_for_shared_gate(kernel_flags *gate, volatile uint64_t *flag,
                                            uint64_t value, bool leads, uint64_t timeout_ns)
{
    uint64_t start = global_ns();
    while (leads ? !gate->open : *flag != value) {
        if (global_ns() - start > timeout_ns) {
            gate->timed_out = 1;
            return;
        }
    }
    if (leads) {
        *flag = value;
        __threadfence_system();
    }
}

static __global__ void wait_for(uint64_t duration_ns, kernel_tally *tally)
{
    for (uint64_t start = global_ns(); global_ns() - start < duration_ns;) {
    }
    atomicAdd(&tally->count, 1ull);
}

cudaError_t kernel_gate_load(void)
{
    cudaFuncAttributes attributes;
    cudaError_t status = cudaFuncGetAttributes(&attributes, wait_for_gate);
    return status == cudaSuccess ? cudaFuncGetAttributes(&attributes, wait_for_shared_gate)
                                 : status;
}

cudaError_t kernel_gate(cudaStream_t stream, kernel_flags *gate, uint64_t timeout_ns)
{
    wait_for_gate<<<1, 1, 0, stream>>>(gate, timeout_ns);
    return cudaGetLastError();
}

cudaError_t kernel_gate_shared(cudaStream_t stream, kernel_flags *gate, uint64_t *flag,
                               uint64_t value, int leads, uint64_t timeout_ns)
{
    wait_for_shared_gate<<<1, 1, 0, stream>>>(gate, flag, value, leads, timeout_ns);
    return cudaGetLastError();
}

cudaError_t kernel_spin(cudaStream_t stream, uint64_t duration_ns, kernel_tally *tally)
{
    wait_for<<<1, 1, 0, stream>>>(duration_ns, tally);
    return cudaGetLastError();
}
