/* The host's side of the simulator: each call is checked, and charged to the virtual clock. */
#include "sim/sim.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "sim/collective.h"
#include "sim/describe.h"
#include "sim/drive.h"
#include "sim/fault.h"
#include "sim/sensors.h"
#include "sim/shared.h"
#include "sim/sharing.h"
#include "sim/timeline.h"

enum {
    DEFAULT_CONNECTIONS = 8,
    QUEUE_DEPTH = 1000, /* operations on one GPU, past which a call blocks */
};
/* Without NVSwitch a GPU can enable eight peers at most. No model has more to enable. */
G_STATIC_ASSERT(SIM_MAX_GPUS <= 9);

/* What calls cost the host, in seconds. */
#define SURVEY_S 0.03       /* each GPU */
#define DRIVER_START_S 0.07 /* each GPU */
#define CONTEXT_S 0.12      /* each GPU, one after another under the driver's lock */
#define CONNECTION_S 0.0154 /* each one past the default, on each GPU */
#define MALLOC_S 1e-3
#define PIN_BYTE_S (0.14 / (512 << 20))
#define PIN_SERIAL_SHARE 0.5 /* of pinning that holds the driver's lock */
#define CPU_BYTE_S (1 / 8e9) /* to fill or check memory */
#define PEER_ACCESS_S 4e-3
#define STREAM_S 20e-6
#define KERNEL_LOAD_S 0.5e-3
#define BLAS_LOAD_S 30e-3
#define LAUNCH_CALL_S 4e-6
#define COPY_CALL_S 3e-6
#define SMALL_CALL_S 1e-6
#define WAKE_S 5.5e-6 /* from a stream's end until its waiter knows */
#define MONITOR_S 0.3e-3

#define PACE_STEP_S 2e-3

struct sim {
    struct backend backend;
    struct sim_machine machine;
    struct sim_timeline *timeline;
    GPtrArray *buffers;
    struct arena *handles; /* streams and events */
    double now_s, pace, unslept_s;
    uint32_t connections; /* 0 until CUDA has started */
    uint32_t streams[SIM_MAX_GPUS];
    uint32_t loaded[SIM_MAX_GPUS][SIM_NUMBERS]; /* a bit for each kernel */
    bool will_hang, will_fail;                  /* at the next wait */
    bool failed;
    struct shared_gate gate; /* the latest; with no flag, it is this host's alone */
    bool gate_missed;        /* its leader never opened it */
};

static struct sim *sim_of(struct backend *backend)
{
    return (struct sim *)backend;
}

static void spend(struct sim *sim, double seconds)
{
    sim->now_s += seconds;
    sim->unslept_s += seconds * sim->pace;
    if (sim->unslept_s >= PACE_STEP_S) {
        g_usleep(sim->unslept_s * G_USEC_PER_SEC);
        sim->unslept_s = 0;
    }
}

/* After a GPU's error CUDA fails every call that the process makes. */
static bool need_sound(const struct sim *sim, struct error *error)
{
    return !sim->failed || error_set(error, STATUS_FAILED, "unspecified launch failure");
}

static bool need_open_gate(const struct sim *sim, const char *action, struct error *error)
{
    return !sim_timeline_gate_shut(sim->timeline) ||
           error_set(error, STATUS_FAILED, "%s would deadlock behind the shut gate", action);
}

static bool start_gpu(struct sim *sim, uint32_t gpu, struct error *error)
{
    if (!sim->connections)
        return error_set(error, STATUS_FAILED, "CUDA has not been started");
    if (gpu >= sim->machine.gpu_count)
        return error_set(error, STATUS_FAILED, "there is no gpu%u", gpu);
    struct sim_gpu *state = &sim->machine.gpus[gpu];
    if (state->mig)
        return error_set(error, STATUS_UNSUPPORTED, "gpu%u is in MIG mode", gpu);
    if (state->lost)
        return error_set(error, STATUS_FAILED, "gpu%u is lost", gpu);
    if (!state->started) {
        if (!need_open_gate(sim, "starting a GPU", error))
            return false;
        spend(sim, CONTEXT_S + (sim->connections - DEFAULT_CONNECTIONS) * CONNECTION_S);
        state->started = true;
    }
    return need_sound(sim, error);
}

struct sim_machine *sim_begin_mapping(struct backend *backend, uint32_t gpu, struct error *error)
{
    struct sim *sim = sim_of(backend);
    if (!start_gpu(sim, gpu, error) || !need_open_gate(sim, "mapping memory", error))
        return NULL;
    spend(sim, PEER_ACCESS_S);
    return &sim->machine;
}

struct sim_machine *sim_machine_of(struct backend *backend)
{
    return &sim_of(backend)->machine;
}

bool sim_keep_buffer(struct backend *backend, struct buffer *buffer)
{
    if (buffer)
        g_ptr_array_add(sim_of(backend)->buffers, buffer);
    return buffer;
}

static bool discover(struct backend *backend, bool survey, uint32_t streams, struct arena *arena,
                     Fb__HostFacts **facts, struct error *error)
{
    struct sim *sim = sim_of(backend);
    if (!sim->machine.gpu_count)
        return error_set(error, STATUS_FAILED, "the driver finds no GPU on this host");
    *facts = sim_describe(&sim->machine, survey, sim->now_s, arena);
    spend(sim, sim->machine.gpu_count * (SURVEY_S + (survey ? 0 : DRIVER_START_S)));
    if (!survey)
        sim->connections = CLAMP(streams, DEFAULT_CONNECTIONS, SIM_MAX_CONNECTIONS);
    return true;
}

static struct sim_machine *monitor(struct sim *sim, uint32_t gpu)
{
    g_assert(gpu < sim->machine.gpu_count);
    spend(sim, MONITOR_S);
    sim_timeline_run_to(sim->timeline, sim->now_s);
    return &sim->machine;
}

static void sample(struct backend *backend, uint32_t gpu, struct arena *arena, Fb__GpuSample *out)
{
    struct sim_machine *machine = monitor(sim_of(backend), gpu);
    sim_sensors_sample(machine, gpu, sim_of(backend)->now_s, arena, out);
}

static void read_counters(struct backend *backend, uint32_t gpu, struct arena *arena,
                          Fb__ErrorCounters *counters)
{
    struct sim_machine *machine = monitor(sim_of(backend), gpu);
    sim_sensors_read_counters(machine, gpu, sim_of(backend)->now_s, counters);
}

static void read_nic_counters(struct backend *backend, const Fb__Nic *nic,
                              Fb__NicCounters *counters)
{
    sim_sensors_read_nic_counters(monitor(sim_of(backend), nic->nearest_gpu), nic->nearest_gpu,
                                  counters);
}

static void read_occupancy(struct backend *backend, uint32_t gpu, struct occupancy *occupancy)
{
    struct sim_machine *machine = monitor(sim_of(backend), gpu);
    sim_sensors_read_occupancy(machine, gpu, sim_of(backend)->now_s, occupancy);
}

/* Finds the GPU or the socket that an allocation's memory comes from. */
static bool locate(struct sim *sim, const struct allocation *wish, uint32_t *place,
                   struct error *error)
{
    *place = wish->index;
    if (wish->kind == FB__ENDPOINT__KIND__NODE)
        return wish->index < sim->machine.model->sockets ||
               error_set(error, STATUS_FAILED, "NUMA node %u has no host memory", wish->index);
    if (!start_gpu(sim, wish->index, error))
        return false;
    if (wish->kind != FB__ENDPOINT__KIND__GPU)
        *place = wish->anywhere ? 0 : sim->machine.gpus[wish->index].numa_node;
    return true;
}

static bool allocate_one(struct sim *sim, struct allocation *wish)
{
    struct sim_machine *machine = &sim->machine;
    struct error *error = &wish->error;
    uint32_t place = 0;
    wish->buffer = NULL;
    if (!need_sound(sim, error) || !need_open_gate(sim, "allocating", error) ||
        !locate(sim, wish, &place, error))
        return false;
    bool device = wish->kind == FB__ENDPOINT__KIND__GPU;
    uint64_t free_bytes = device ? sim_machine_free_bytes(machine, place, sim->now_s)
                                 : sim_machine_node_free_bytes(machine, place);
    if (wish->size_bytes > free_bytes)
        return error_set(error, STATUS_FAILED,
                         "cannot allocate %" PRIu64 " MiB on %s%u: out of memory",
                         wish->size_bytes >> 20, device ? "gpu" : "NUMA node ", place);
    *(device ? &machine->gpus[place].allocated_bytes : &machine->allocated_bytes[place]) +=
        wish->size_bytes;
    wish->buffer = sim_buffer_create(wish->kind, place, wish->size_bytes);
    g_ptr_array_add(sim->buffers, wish->buffer);
    return true;
}

static void allocate(struct backend *backend, struct allocation *wishes, size_t count)
{
    struct sim *sim = sim_of(backend);
    double longest_s = 0, total_s = 0;
    for (size_t i = 0; i < count; i++) {
        Fb__Endpoint__Kind kind = wishes[i].kind;
        bool pinned = kind == FB__ENDPOINT__KIND__PINNED || kind == FB__ENDPOINT__KIND__NODE;
        if (!allocate_one(sim, &wishes[i]))
            continue;
        double seconds = pinned ? wishes[i].size_bytes * PIN_BYTE_S : MALLOC_S;
        longest_s = MAX(longest_s, seconds);
        total_s += seconds;
    }
    spend(sim, longest_s + PIN_SERIAL_SHARE * (total_s - longest_s));
}

static bool set_peer_access(struct backend *backend, uint32_t gpu, uint32_t peer, bool on,
                            struct error *error)
{
    struct sim *sim = sim_of(backend);
    if (!start_gpu(sim, gpu, error) || !start_gpu(sim, peer, error))
        return false;
    uint32_t *enabled = &sim->machine.gpus[gpu].peers_enabled, bit = 1U << peer;
    if (on == !!(*enabled & bit))
        return true;
    if (!sim_machine_can_access(&sim->machine, gpu, peer))
        return error_set(error, STATUS_UNSUPPORTED, "gpu%u has no peer access to gpu%u", gpu, peer);
    if (!need_open_gate(sim, "changing peer access", error))
        return false;
    *enabled ^= bit;
    spend(sim, PEER_ACCESS_S);
    return true;
}

static bool stream_create(struct backend *backend, uint32_t gpu, struct stream **stream,
                          struct error *error)
{
    struct sim *sim = sim_of(backend);
    if (!start_gpu(sim, gpu, error))
        return false;
    *stream = arena_alloc(sim->handles, sizeof **stream);
    **stream = (struct stream){.gpu = gpu, .connection = sim->streams[gpu]++ % sim->connections};
    spend(sim, STREAM_S);
    return true;
}

static bool event_create(struct backend *backend, uint32_t gpu, struct event **event,
                         struct error *error)
{
    struct sim *sim = sim_of(backend);
    if (!start_gpu(sim, gpu, error))
        return false;
    *event = arena_alloc(sim->handles, sizeof **event);
    (*event)->gpu = gpu;
    spend(sim, SMALL_CALL_S);
    return true;
}

static bool finish(struct backend *backend, struct stream *stream, struct error *error)
{
    struct sim *sim = sim_of(backend);
    if (!need_open_gate(sim, "waiting for a stream", error))
        return false;
    while (sim->will_hang)
        pause();
    sim->failed |= sim->will_fail;
    double late_s = sim_timeline_run_past(sim->timeline, stream->end) - sim->now_s;
    spend(sim, late_s > 0 ? late_s + WAKE_S : SMALL_CALL_S);
    return need_sound(sim, error);
}

/* Makes room for one more operation, and charges the call. */
static bool enter_queue(struct sim *sim, struct stream *stream, double call_s, struct error *error)
{
    if (sim_timeline_queued(sim->timeline, stream->gpu) >= QUEUE_DEPTH) {
        sim_timeline_run_to(sim->timeline, sim->now_s);
        while (sim_timeline_queued(sim->timeline, stream->gpu) >= QUEUE_DEPTH) {
            if (!need_open_gate(sim, "queueing over 1000 operations on one GPU", error))
                return false;
            spend(sim, 1e-3);
            sim_timeline_run_to(sim->timeline, sim->now_s);
        }
    }
    spend(sim, call_s);
    return need_sound(sim, error);
}

static bool record(struct backend *backend, struct stream *stream, struct event *event,
                   struct error *error)
{
    struct sim *sim = sim_of(backend);
    if (event->gpu != stream->gpu)
        return error_set(error, STATUS_FAILED, "cannot record an event of gpu%u on gpu%u",
                         event->gpu, stream->gpu);
    if (!enter_queue(sim, stream, SMALL_CALL_S, error))
        return false;
    sim_timeline_record(sim->timeline, stream, event, sim->now_s);
    return true;
}

static bool await(struct backend *backend, struct stream *stream, struct event *event,
                  struct error *error)
{
    struct sim *sim = sim_of(backend);
    if (!event->mark.queue) /* CUDA would wait for nothing, which is never what is meant */
        return error_set(error, STATUS_FAILED, "cannot await an event that was never recorded");
    if (!enter_queue(sim, stream, SMALL_CALL_S, error))
        return false;
    sim_timeline_await(sim->timeline, stream, event, sim->now_s);
    return true;
}

static bool submit(struct sim *sim, struct stream *stream, struct sim_work *work,
                   struct error *error)
{
    if (work->far && sim_timeline_gate_shut(sim->timeline)) {
        work->gate = sim->gate.value;
        if (stream->enlisted != work->gate)
            sim_shared_enlist(work);
        stream->enlisted = work->gate;
    }
    if (!enter_queue(sim, stream, work->copy_engine ? COPY_CALL_S : LAUNCH_CALL_S, error))
        return false;
    if (sim_work_struck(&sim->machine, work, MISHAP_CRASH) >= 0)
        raise(SIGKILL); /* no sanitizer reports it, and it leaves no core */
    sim->will_hang |= sim_work_struck(&sim->machine, work, MISHAP_HANG) >= 0;
    sim->will_fail |= sim_work_struck(&sim->machine, work, MISHAP_ERROR) >= 0;
    sim_timeline_work(sim->timeline, stream, work, sim->now_s);
    return true;
}

static bool copy(struct backend *backend, struct stream *stream, struct span dst, struct span src,
                 struct error *error)
{
    struct sim *sim = sim_of(backend);
    struct sim_work work = {stream->gpu, true, .launch = {KERNEL_COPY, .src = src, .dst = dst}};
    if (!sim_work_admit(&sim->machine, &work, error))
        return error_prefix(error, "cannot copy on gpu%u", stream->gpu);
    if ((work.staged || work.pageable) && !need_open_gate(sim, "a blocking copy", error))
        return false;
    return submit(sim, stream, &work, error) && (!work.pageable || finish(backend, stream, error));
}

/* Arithmetic has a kernel for each type. */
static bool load_kernel(struct sim *sim, uint32_t gpu, const struct launch *launch,
                        struct error *error)
{
    uint32_t *loaded = &sim->loaded[gpu][launch->kernel >= KERNEL_FMA ? launch->number : 0];
    if (*loaded & (1U << launch->kernel))
        return true;
    if (!need_open_gate(sim, "a kernel's first launch", error))
        return false;
    *loaded |= 1U << launch->kernel;
    spend(sim, launch->kernel == KERNEL_MATRIX_MULTIPLY ? BLAS_LOAD_S : KERNEL_LOAD_S);
    return true;
}

static bool launch(struct backend *backend, struct stream *stream, const struct launch *wanted,
                   struct error *error)
{
    struct sim *sim = sim_of(backend);
    struct sim_work work = {stream->gpu, false, .launch = *wanted};
    if (!sim_work_admit(&sim->machine, &work, error))
        return error->status == STATUS_FAILED &&
               error_prefix(error, "cannot launch a kernel on gpu%u", stream->gpu);
    if (work.on_cpu) {
        if (!finish(backend, stream, error))
            return false;
        sim_work_complete(&sim->machine, &work, 0, &stream->tally);
        spend(sim, (work.launch.src.size_bytes + work.launch.dst.size_bytes) * CPU_BYTE_S);
        return true;
    }
    if (sim_timeline_gate_shut(sim->timeline)) /* a fill that is being timed */
        work.traits |= TRAIT_MEASURED;
    return load_kernel(sim, stream->gpu, wanted, error) && submit(sim, stream, &work, error);
}

bool sim_hold_at_gate(struct backend *backend, struct stream *stream,
                      const struct shared_gate *gate, struct error *error)
{
    struct sim *sim = sim_of(backend);
    if (!sim_timeline_gate_shut(sim->timeline) || gate->leads)
        sim->gate = *gate;
    if (sim->machine.confidential)
        return error_set(error, STATUS_UNSUPPORTED,
                         "the gate needs host memory, which confidential computing hides");
    if (!enter_queue(sim, stream, LAUNCH_CALL_S, error))
        return false;
    sim_timeline_hold(sim->timeline, stream, sim->now_s);
    return true;
}

static bool gate_hold(struct backend *backend, struct stream *stream, struct error *error)
{
    return sim_hold_at_gate(backend, stream, &(struct shared_gate){.value = g_random_int() | 1},
                            error);
}

static void gate_open(struct backend *backend)
{
    struct sim *sim = sim_of(backend);
    if (sim_timeline_gate_shut(sim->timeline))
        sim->gate_missed = sim->gate.flag.buffer && !sim_shared_pass_gate(&sim->gate);
    sim_timeline_open_gate(sim->timeline, sim->now_s);
}

static bool gate_timed_out(struct backend *backend)
{
    return sim_of(backend)->gate_missed || sim_timeline_gate_timed_out(sim_of(backend)->timeline);
}

static bool collect(struct backend *backend, struct stream *stream, struct tally *tally,
                    struct error *error)
{
    if (!finish(backend, stream, error))
        return false;
    spend(sim_of(backend), COPY_CALL_S + WAKE_S);
    *tally = stream->tally;
    stream->tally = (struct tally){0};
    return true;
}

static bool elapsed(struct backend *backend, struct event *from, struct event *to, double *seconds,
                    struct error *error)
{
    struct sim *sim = sim_of(backend);
    if (from->gpu != to->gpu)
        return error_set(error, STATUS_FAILED, "the events of gpu%u and gpu%u share no clock",
                         from->gpu, to->gpu);
    if (!from->mark.queue || !to->mark.queue)
        return error_set(error, STATUS_FAILED, "cannot time an event that was never recorded");
    spend(sim, SMALL_CALL_S);
    if (!sim_mark_passed(from->mark) || !sim_mark_passed(to->mark))
        sim_timeline_run_to(sim->timeline, sim->now_s);
    if (!sim_mark_passed(from->mark) || !sim_mark_passed(to->mark))
        return error_set(error, STATUS_FAILED, "cannot time an event that has not finished");
    *seconds = to->time_s - from->time_s;
    return need_sound(sim, error);
}

static void check_on_cpu(struct backend *backend, const struct launch *check, struct tally *tally)
{
    struct error error;
    g_assert(sim_span_valid(check->src, SIM_WORD_BYTES, &error));
    g_assert(check->src.buffer->kind != FB__ENDPOINT__KIND__GPU);
    *tally = (struct tally){0};
    sim_memory_check(check->src, check->fill, check->seed, check->position_bytes, tally);
    spend(sim_of(backend), check->src.size_bytes * CPU_BYTE_S);
}

static double now(struct backend *backend)
{
    return sim_of(backend)->now_s;
}

static void pause_for(struct backend *backend, double seconds)
{
    spend(sim_of(backend), seconds);
}

static void destroy(struct backend *backend)
{
    struct sim *sim = sim_of(backend);
    backend->collectives->ops->destroy(backend->collectives);
    sim_timeline_destroy(sim->timeline);
    g_ptr_array_unref(sim->buffers);
    arena_destroy(sim->handles);
    sim_machine_fini(&sim->machine);
    g_free(sim);
}

static struct storage *storage_open(struct backend *backend, const char *folder,
                                    uint64_t size_bytes, struct error *error)
{
    return sim_drive_open(backend, &sim_of(backend)->machine, folder, size_bytes, error);
}

static const struct backend_ops OPS = {
    .discover = discover,
    .sample = sample,
    .read_counters = read_counters,
    .read_nic_counters = read_nic_counters,
    .read_occupancy = read_occupancy,
    .allocate = allocate,
    .set_peer_access = set_peer_access,
    .stream_create = stream_create,
    .event_create = event_create,
    .record = record,
    .await = await,
    .copy = copy,
    .launch = launch,
    .gate_hold = gate_hold,
    .gate_open = gate_open,
    .gate_timed_out = gate_timed_out,
    .finish = finish,
    .collect = collect,
    .elapsed = elapsed,
    .check_on_cpu = check_on_cpu,
    .now = now,
    .pause = pause_for,
    .destroy = destroy,
    .storage_open = storage_open,
};

struct backend *sim_create(const struct sim_options *options, struct error *error)
{
    const struct sim_model *model = sim_model_find(options->model, error);
    if (!model)
        return NULL;
    struct sim_machine machine;
    sim_machine_init(&machine, model, options->seed);
    for (char *const *fault = options->faults; fault && *fault; fault++) {
        if (!sim_fault_plant(&machine, *fault, error)) {
            sim_machine_fini(&machine);
            return NULL;
        }
    }
    sim_machine_drop_missing(&machine);
    sim_sensors_init(&machine);

    struct sim *sim = g_new0(struct sim, 1);
    sim->backend.ops = &OPS;
    sim->backend.collectives = sim_collectives_create(&sim->backend, &sim->machine);
    sim->backend.sharing = &SIM_SHARING;
    sim->machine = machine;
    sim->timeline = sim_timeline_create(&sim->machine);
    sim->buffers = g_ptr_array_new_with_free_func(sim_buffer_destroy);
    sim->handles = arena_create();
    sim->pace = options->pace;
    return &sim->backend;
}
