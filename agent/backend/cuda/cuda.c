/* The CUDA backend's table of operations, and those operations that need only a CUDA call or
 * two. */
#include "cuda/cuda.h"

#include <string.h>

#include "cuda/state.h"
#include "driver/cuda_remedies.h"
#include "facts/cpu_time.h"

/* Errors that say something about the host's set-up or this build, and nothing against the GPU. */
static const struct {
    cudaError_t code;
    enum status status;
    const char *remedy;
} BLAMELESS[] = {
    {cudaErrorNotSupported, STATUS_UNSUPPORTED, ""},
    {cudaErrorPeerAccessUnsupported, STATUS_UNSUPPORTED, ""},
    {cudaErrorTooManyPeers, STATUS_UNSUPPORTED, "; choose at most nine GPUs with --gpus"},
    {cudaErrorMemoryAllocation, STATUS_INVALID, "; try a smaller -b"},
    {cudaErrorMapBufferObjectFailed, STATUS_INVALID, "; BAR1 may be too small: try a smaller -b"},
    {cudaErrorOperatingSystem, STATUS_INVALID, "; check the limit on locked memory"},
    {cudaErrorInvalidValue, STATUS_INVALID, ""},
    {cudaErrorDevicesUnavailable, STATUS_INVALID, "; check the GPU's compute mode"},
    {cudaErrorNoKernelImageForDevice, STATUS_INVALID, "; build for this GPU's architecture"},
    {cudaErrorUnsupportedPtxVersion, STATUS_INVALID, "; upgrade the driver"},
    {cudaErrorSystemNotReady, STATUS_INVALID, "; " REMEDY_SYSTEM_NOT_READY},
    {cudaErrorNotPermitted, STATUS_INVALID, "; " REMEDY_NOT_PERMITTED},
};

bool cuda_check(cudaError_t code, const char *what, struct error *error)
{
    if (code == cudaSuccess)
        return true;
    cudaGetLastError(); /* clears the error, or the next launch would report it again */
    size_t i = 0;
    while (i < G_N_ELEMENTS(BLAMELESS) && BLAMELESS[i].code != code)
        i++;
    bool known = i < G_N_ELEMENTS(BLAMELESS);
    return error_set(error, known ? BLAMELESS[i].status : STATUS_FAILED, "%s: %s (%s)%s", what,
                     cudaGetErrorString(code), cudaGetErrorName(code),
                     known ? BLAMELESS[i].remedy : "");
}

bool cuda_select(struct cuda *cuda, uint32_t gpu, struct error *error)
{
    int ordinal = cuda->ordinals[gpu];
    if (ordinal < 0)
        return error_set(error, STATUS_FAILED, "CUDA no longer lists gpu%u", gpu);
    /* Set first, so that our own context is never taken for another process's. */
    g_atomic_int_set(&cuda->started[ordinal], 1);
    return cuda_check(cudaSetDevice(ordinal), "starting the GPU", error);
}

static void sample(struct backend *backend, uint32_t gpu, struct arena *arena, Fb__GpuSample *out)
{
    struct cuda *cuda = (struct cuda *)backend;
    discovery_sample(cuda->discovery, cuda->facts->gpus[gpu]->pci_address, arena, out);
}

static void read_counters(struct backend *backend, uint32_t gpu, struct arena *arena,
                          Fb__ErrorCounters *counters)
{
    struct cuda *cuda = (struct cuda *)backend;
    if (cuda->facts->gpus[gpu]->pci_address)
        discovery_read_counters(cuda->discovery, cuda->facts->gpus[gpu]->pci_address, arena,
                                counters);
}

static void read_host_counters(struct backend *backend, struct arena *arena,
                               Fb__HostCounters *counters)
{
    discovery_read_host_counters(((struct cuda *)backend)->discovery, arena, counters);
}

static void read_nic_counters(struct backend *backend, const Fb__Nic *nic,
                              Fb__NicCounters *counters)
{
    discovery_read_nic_counters(((struct cuda *)backend)->discovery, nic, counters);
}

static bool is_started(struct cuda *cuda, uint32_t gpu)
{
    return cuda->ordinals[gpu] >= 0 && g_atomic_int_get(&cuda->started[cuda->ordinals[gpu]]);
}

static void read_occupancy(struct backend *backend, uint32_t gpu, struct occupancy *occupancy)
{
    struct cuda *cuda = (struct cuda *)backend;
    discovery_read_occupancy(cuda->discovery, cuda->facts->gpus[gpu]->pci_address,
                             is_started(cuda, gpu), occupancy);
    occupancy->free_bytes /= MAX(cuda->aliases, 1);
}

static void read_processes(struct backend *backend, uint32_t gpu, struct occupancy *occupancy)
{
    struct cuda *cuda = (struct cuda *)backend;
    bool started;
    do { /* again, if another thread started the GPU meanwhile */
        started = is_started(cuda, gpu);
        discovery_read_processes(cuda->discovery, cuda->facts->gpus[gpu]->pci_address, started,
                                 occupancy);
    } while (started != is_started(cuda, gpu));
}

static bool read_others_cpu(struct backend *backend, double *cpu_s)
{
    return cpu_time_read_others("/", cpu_s);
}

static bool set_peer_access(struct backend *backend, uint32_t gpu, uint32_t peer,
                            enum peer_access access, struct error *error)
{
    struct cuda *cuda = (struct cuda *)backend;
    int other = cuda->ordinals[peer];
    if (cuda->aliases)
        return true;
    if (!cuda_select(cuda, gpu, error))
        return false;
    if (access == PEER_ACCESS_ON)
        return cuda_check(cudaDeviceEnablePeerAccess(other, 0), "enabling peer access", error);
    cudaError_t code = cudaDeviceDisablePeerAccess(other);
    if (code != cudaErrorPeerAccessNotEnabled || access != PEER_ACCESS_RESET)
        return cuda_check(code, "disabling peer access", error);
    cudaGetLastError(); /* clears the error, or the next launch would report it */
    return true;
}

static bool stream_create(struct backend *backend, uint32_t gpu, struct stream **out,
                          struct error *error)
{
    struct cuda *cuda = (struct cuda *)backend;
    struct stream *stream = *out = arena_alloc(cuda->arena, sizeof *stream);
    const char *what = "making a stream";
    size_t counts_bytes = sizeof *stream->tally + sizeof *stream->ballot;
    stream->gpu = gpu;
    if (!cuda_select(cuda, gpu, error) ||
        !cuda_check(cudaStreamCreateWithFlags(&stream->handle, cudaStreamNonBlocking), what,
                    error) ||
        !cuda_check(cudaMalloc((void **)&stream->tally, counts_bytes), what, error) ||
        !cuda_check(cudaMemsetAsync(stream->tally, 0, counts_bytes, stream->handle), what, error) ||
        !cuda_check(kernel_gate_load(), "loading the kernels", error) ||
        !cuda_check(kernel_pattern_load(), "loading the kernels", error))
        return false;
    stream->ballot = (struct kernel_ballot *)(stream->tally + 1);
    return cuda->gate || cuda_check(cudaHostAlloc((void **)&cuda->gate, sizeof *cuda->gate,
                                                  cudaHostAllocPortable | cudaHostAllocMapped),
                                    "making the gate", error);
}

static bool event_create(struct backend *backend, uint32_t gpu, struct event **out,
                         struct error *error)
{
    struct cuda *cuda = (struct cuda *)backend;
    *out = arena_alloc(cuda->arena, sizeof **out);
    return cuda_select(cuda, gpu, error) &&
           cuda_check(cudaEventCreate(&(*out)->handle), "making an event", error);
}

static bool record(struct backend *backend, struct stream *stream, struct event *event,
                   struct error *error)
{
    return cuda_select((struct cuda *)backend, stream->gpu, error) &&
           cuda_check(cudaEventRecord(event->handle, stream->handle), "recording an event", error);
}

static bool await(struct backend *backend, struct stream *stream, struct event *event,
                  struct error *error)
{
    return cuda_select((struct cuda *)backend, stream->gpu, error) &&
           cuda_check(cudaStreamWaitEvent(stream->handle, event->handle, 0), "awaiting an event",
                      error);
}

static char *copy_address(struct span span)
{
    return (span.buffer->host ? span.buffer->host : span.buffer->address) + span.offset_bytes;
}

/* The stream's GPU is current, so its copy engine is the one that pulls or pushes. */
static bool copy(struct backend *backend, struct stream *stream, struct span dst, struct span src,
                 struct error *error)
{
    return cuda_select((struct cuda *)backend, stream->gpu, error) &&
           cuda_check(cudaMemcpyAsync(copy_address(dst), copy_address(src), src.size_bytes,
                                      cudaMemcpyDefault, stream->handle),
                      "queueing a copy", error);
}

bool cuda_shut_gate(struct cuda *cuda, const struct stream *stream, struct error *error)
{
    if (!cuda->gate_shut)
        *cuda->gate = (struct kernel_flags){0};
    cuda->gate_shut = true;
    return cuda_select(cuda, stream->gpu, error);
}

static bool gate_hold(struct backend *backend, struct stream *stream, struct error *error)
{
    struct cuda *cuda = (struct cuda *)backend;
    return cuda_shut_gate(cuda, stream, error) &&
           cuda_check(kernel_gate(stream->handle, cuda->gate, GATE_TIMEOUT_MS * UINT64_C(1000000)),
                      "shutting the gate", error);
}

static void gate_open(struct backend *backend)
{
    struct cuda *cuda = (struct cuda *)backend;
    if (cuda->gate_shut)
        cuda->gate->open = 1;
    cuda->gate_shut = false;
}

static bool gate_timed_out(struct backend *backend)
{
    return ((struct cuda *)backend)->gate->timed_out;
}

static bool finish(struct backend *backend, struct stream *stream, struct error *error)
{
    return cuda_check(cudaStreamSynchronize(stream->handle), "waiting for the GPU", error);
}

static bool collect(struct backend *backend, struct stream *stream, struct tally *tally,
                    struct error *error)
{
    struct kernel_tally seen, *by_cpu = &stream->cpu_tally;
    const char *what = "reading a kernel's result";
    if (!cuda_select((struct cuda *)backend, stream->gpu, error) ||
        !cuda_check(cudaMemcpyAsync(&seen, stream->tally, sizeof seen, cudaMemcpyDeviceToHost,
                                    stream->handle),
                    what, error) ||
        !cuda_check(cudaMemsetAsync(stream->tally, 0, sizeof seen, stream->handle), what, error) ||
        !finish(backend, stream, error))
        return false;
    *tally = (struct tally){seen.count, seen.elapsed_ns, seen.mismatches + by_cpu->mismatches,
                            .first_mismatch_bytes = ~MAX(seen.first_mismatch_complement,
                                                         by_cpu->first_mismatch_complement)};
    memcpy(tally->checked_sms.bits, seen.checked_sms, sizeof seen.checked_sms);
    memcpy(tally->wrong_sms.bits, seen.wrong_sms, sizeof seen.wrong_sms);
    memcpy(tally->wrong_words, seen.wrong_words, sizeof seen.wrong_words);
    *by_cpu = (struct kernel_tally){0};
    return true;
}

static bool elapsed(struct backend *backend, struct event *from, struct event *to, double *seconds,
                    struct error *error)
{
    float ms;
    if (!cuda_check(cudaEventElapsedTime(&ms, from->handle, to->handle), "reading a time", error))
        return false;
    *seconds = ms / 1000.0;
    return true;
}

static double now(struct backend *backend)
{
    return (double)(g_get_monotonic_time() - ((struct cuda *)backend)->born_us) / G_USEC_PER_SEC;
}

static void pause_for(struct backend *backend, double seconds)
{
    g_usleep((gulong)(seconds * G_USEC_PER_SEC));
}

/* CUDA's memory and handles are not freed here: the process is about to exit, which is quicker. */
static void destroy(struct backend *backend)
{
    struct cuda *cuda = (struct cuda *)backend;
    backend->collectives->ops->destroy(backend->collectives);
    if (backend->rdma)
        backend->rdma->ops->destroy(backend->rdma);
    if (cuda->discovery)
        discovery_destroy(cuda->discovery);
    arena_destroy(cuda->arena);
    g_free(cuda);
}

struct backend *cuda_create(uint32_t aliases)
{
    static const struct backend_ops OPS = {
        cuda_discover,
        sample,
        read_counters,
        read_host_counters,
        read_nic_counters,
        read_occupancy,
        cuda_allocate,
        set_peer_access,
        stream_create,
        event_create,
        record,
        await,
        copy,
        cuda_launch,
        gate_hold,
        gate_open,
        gate_timed_out,
        finish,
        collect,
        elapsed,
        cuda_check_on_cpu,
        now,
        pause_for,
        destroy,
        .storage_open = cuda_storage_open,
        .read_others_cpu = read_others_cpu,
        .read_free_bytes = cuda_read_free_bytes,
        .release = cuda_release,
    };
    struct cuda *cuda = g_new(struct cuda, 1);
    *cuda = (struct cuda){{.ops = &OPS, .read_processes = read_processes},
                          g_get_monotonic_time(),
                          aliases,
                          .arena = arena_create()};
    cuda->backend.collectives = cuda_collectives_create(cuda);
    cuda->backend.rdma = cuda_rdma_create(cuda);
    cuda->backend.sharing = aliases ? &CUDA_SHARING_BY_IPC : &CUDA_SHARING;
    return &cuda->backend;
}
