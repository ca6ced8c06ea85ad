#include "worker/worker.h"

#include "backend/collective.h"
#include "backend/rdma.h"
#include "worker/load_meter.h"
#include "worker/runners/runners.h"

struct worker {
    struct resources resources;
    struct busy_check busy_check;
    newcomer_callback *on_newcomer;
    struct newcomer_watch *watch; /* from the first allocation until the release */
    struct load_meter load_meter;
    struct arena *job_arena;   /* holds the facts */
    struct arena *round_arena; /* holds one round, and the latest reply */
    struct prepared_round *prepared;
};

struct worker *worker_create(struct backend *backend)
{
    struct worker *worker = g_new0(struct worker, 1);
    resources_init(&worker->resources, backend);
    worker->busy_check.resources = &worker->resources;
    worker->job_arena = arena_create();
    return worker;
}

void worker_set_sync_channel(struct worker *worker, struct sync_channel sync_channel)
{
    worker->resources.sync_channel = sync_channel;
}

void worker_set_on_newcomer(struct worker *worker, newcomer_callback *callback)
{
    worker->on_newcomer = callback;
}

static void start_watch(struct worker *worker)
{
    struct backend *backend = worker->resources.backend;
    if (!worker->watch && worker->on_newcomer && worker->busy_check.gpus && backend->read_processes)
        worker->watch =
            newcomer_watch_start(backend, worker->busy_check.gpus, worker->on_newcomer, NULL);
}

void worker_destroy(struct worker *worker)
{
    newcomer_watch_stop(worker->watch);
    resources_fini(&worker->resources);
    arena_destroy(worker->job_arena);
    arena_destroy(worker->round_arena);
    g_free(worker);
}

/* Finds out whether memory can be shared with other hosts. That depends on the host's IMEX daemon,
 * so trying the first usable GPU is enough. */
static void probe_fabric(struct worker *worker, Fb__HostFacts *facts, const Fb__Step__Open *step)
{
    struct error error;
    for (uint32_t i = 0; i < facts->n_gpus && !facts->fabric_gap; i++) {
        const Fb__Gpu *gpu = facts->gpus[i];
        Fb__Step__Open__Probe needed = gpu->busy     ? FB__STEP__OPEN__PROBE__ANY
                                       : gpu->domain ? FB__STEP__OPEN__PROBE__IDLE_IN_DOMAIN
                                                     : FB__STEP__OPEN__PROBE__IDLE;
        if (step->probe >= needed && !gpu->lost && !gpu->unusable && step->gpus & GPU_BIT(i))
            facts->fabric_gap =
                arena_strdup(worker->job_arena,
                             SHARING(&worker->resources, probe, i, &error) ? "" : error.message);
    }
}

static void probe_rdma(struct worker *worker, Fb__HostFacts *facts)
{
    struct rdma *rdma = worker->resources.backend->rdma;
    struct error error;
    if (!facts->n_nics)
        facts->rdma_gap = "the host has no RDMA NIC";
    else if (!rdma)
        facts->rdma_gap = "the agent was built without the headers of libibverbs";
    else
        facts->rdma_gap =
            rdma->ops->load(rdma, &error) ? "" : arena_strdup(worker->job_arena, error.message);
}

void worker_set_storage_dir(struct worker *worker, const char *folder)
{
    worker->resources.file.folder = folder;
}

static bool open_host(struct worker *worker, const Fb__Step__Open *step, Fb__Reply *reply,
                      struct error *error)
{
    Fb__HostFacts *facts;
    struct collectives *collectives = worker->resources.backend->collectives;
    collectives->ops->set_route(collectives, step->nccl_route);
    load_meter_read(&worker->load_meter, worker->resources.backend);
    if (!BACKEND(&worker->resources, discover, step->survey, step->streams, worker->job_arena,
                 &facts, error))
        return false;
    if (facts->n_gpus > GPUS_MAX)
        return error_set(error, STATUS_UNSUPPORTED, "this host has %zu GPUs, and the limit is %d",
                         facts->n_gpus, GPUS_MAX);
    worker->resources.facts = reply->facts = facts;
    for (size_t i = 0; i < facts->n_gpus && step->yield; i++)
        if (!facts->gpus[i]->lost && !facts->gpus[i]->unusable)
            worker->busy_check.gpus |= step->gpus & GPU_BIT(i);
    worker->busy_check.exported_bytes = step->exported_bytes;
    busy_check_mark_facts(&worker->busy_check, worker->job_arena, facts);
    probe_fabric(worker, facts, step);
    probe_rdma(worker, facts);
    return true;
}

static void sample_busy_gpus(struct worker *worker, Fb__Reply *reply)
{
    const Fb__HostFacts *facts = worker->resources.facts;
    for (uint32_t gpu = 0; gpu < facts->n_gpus; gpu++) {
        if (!facts->gpus[gpu]->busy || facts->gpus[gpu]->lost)
            continue;
        Fb__GpuSample *seen = message_new(worker->round_arena, &fb__gpu_sample__descriptor);
        BACKEND(&worker->resources, sample, gpu, worker->round_arena, seen);
        FACT_SET(seen, gpu, gpu);
        MESSAGE_APPEND(worker->round_arena, reply, samples, seen);
    }
}

static void watch_until(struct worker *worker, const Fb__Step__Release *step, Fb__Reply *reply)
{
    static const double SAMPLE_PERIOD_S = 1;
    while (step->samples &&
           resources_now(&worker->resources) + SAMPLE_PERIOD_S < step->not_before_s) {
        BACKEND(&worker->resources, pause, SAMPLE_PERIOD_S);
        sample_busy_gpus(worker, reply);
    }
    BACKEND(&worker->resources, pause,
            MAX(step->not_before_s - resources_now(&worker->resources), 0));
}

static void read_counters(struct worker *worker, Fb__Reply *reply)
{
    for (uint32_t gpu = 0; gpu < worker->resources.facts->n_gpus; gpu++) {
        Fb__ErrorCounters *counters =
            message_new(worker->round_arena, &fb__error_counters__descriptor);
        BACKEND(&worker->resources, read_counters, gpu, worker->round_arena, counters);
        MESSAGE_APPEND(worker->round_arena, reply, counters, counters);
    }
    reply->host_counters = message_new(worker->round_arena, &fb__host_counters__descriptor);
    BACKEND(&worker->resources, read_host_counters, worker->round_arena, reply->host_counters);
    for (size_t i = 0; i < worker->resources.facts->n_nics; i++) {
        Fb__Nic *nic = message_copy(worker->round_arena, &worker->resources.facts->nics[i]->base);
        nic->counters_after = message_new(worker->round_arena, &fb__nic_counters__descriptor);
        BACKEND(&worker->resources, read_nic_counters, nic, nic->counters_after);
        MESSAGE_APPEND(worker->round_arena, reply, nics, nic);
    }
}

static bool measure(struct worker *worker, Fb__Reply *reply, struct error *error)
{
    struct backend *backend = worker->resources.backend;
    load_meter_read(&worker->load_meter, backend);
    double began_s = resources_now(&worker->resources);
    if (!runners_run(worker->prepared, reply, error))
        return false;
    float cpus = load_meter_cpus(&worker->load_meter, backend, began_s);
    for (size_t i = 0; i < reply->n_figures; i++)
        reply->figures[i]->host_load_cpus = cpus;
    return true;
}

static bool run_step(struct worker *worker, const Fb__Step *step, Fb__Reply *reply,
                     struct error *error)
{
    switch (step->body_case) {
    case FB__STEP__BODY_OPEN:
        return open_host(worker, step->open, reply, error);
    case FB__STEP__BODY_PREPARE:
        start_watch(worker);
        worker->prepared =
            prepared_round_init(worker->round_arena, &worker->resources, &worker->busy_check,
                                message_copy(worker->round_arena, &step->prepare->base), error);
        return worker->prepared && runners_offer(worker->prepared, reply, error);
    case FB__STEP__BODY_GO:
        return runners_join(worker->prepared, step->go, error) && measure(worker, reply, error);
    default:
        newcomer_watch_stop(g_steal_pointer(&worker->watch));
        watch_until(worker, step->release, reply);
        read_counters(worker, reply);
        return true;
    }
}

static Fb__Failure__Kind failure_kind_of(enum status status)
{
    switch (status) {
    case STATUS_UNSUPPORTED:
        return FB__FAILURE__KIND__UNSUPPORTED;
    case STATUS_TIMED_OUT:
    case STATUS_INVALID:
        return FB__FAILURE__KIND__UNMEASURED;
    case STATUS_UNREACHABLE:
        return FB__FAILURE__KIND__SKIPPED;
    default:
        return FB__FAILURE__KIND__ERROR;
    }
}

const Fb__Reply *worker_step(struct worker *worker, const Fb__Step *step)
{
    if (step->body_case != FB__STEP__BODY_GO) {
        if (worker->prepared)
            runners_discard(g_steal_pointer(&worker->prepared));
        arena_destroy(worker->round_arena);
        worker->round_arena = arena_create();
    }
    Fb__Reply *reply = message_new(worker->round_arena, &fb__reply__descriptor);
    struct error error;
    if (!run_step(worker, step, reply, &error)) {
        char *message = arena_strdup(worker->round_arena, error.message);
        if (error.status == STATUS_BUSY) {
            reply->busy = message;
        } else {
            reply->failure = message_new(worker->round_arena, &fb__failure__descriptor);
            reply->failure->kind = failure_kind_of(error.status);
            reply->failure->message = message;
        }
    }
    reply->clock_s = resources_now(&worker->resources);
    return reply;
}
