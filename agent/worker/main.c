/* fleetbw-worker: the one process that touches the GPUs. An agent starts it for each job, and sends
 * it steps over a socket. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/frame.h"
#include "net/protocol.h"
#include "options/options.h"
#include "sim/sim.h"
#include "worker/worker.h"
#ifdef FLEETBW_CUDA
#include "cuda/cuda.h"
#endif

static struct backend *open_cuda(char *const *faults, uint32_t aliases, bool check,
                                 struct error *error)
{
#ifdef FLEETBW_CUDA
    struct backend *backend = cuda_create(aliases);
    if (cuda_plant(backend, faults, error))
        return backend;
    backend->ops->destroy(backend);
#else
    error_set(error, check ? STATUS_OK : STATUS_UNSUPPORTED,
              "this fleetbw was built without CUDA, so it cannot measure a real GPU; install "
              "the CUDA toolkit and build it again");
#endif
    return NULL;
}

/* A fault needs one of the two modes whose results are labelled as simulated. */
static struct backend *choose_backend(const struct sim_options *sim, uint32_t aliases, bool check,
                                      struct error *error)
{
    if (sim->model && aliases)
        error_set(error, STATUS_INVALID, "--alias needs a real GPU, so not --simulate");
    else if (sim->model)
        return sim_create(sim, error);
    else if (sim->faults && !aliases)
        error_set(error, STATUS_INVALID, "--fault needs --simulate MODEL");
    else
        return open_cuda(sim->faults, aliases, check, error);
    return NULL;
}

static bool send_reply(const Fb__Reply *reply)
{
    static GMutex sending; /* give_way runs on another thread */
    g_autoptr(GByteArray) frame = g_byte_array_new();
    frame_append(frame, &reply->base);
    g_mutex_lock(&sending);
    bool sent =
        send(WORKER_SOCKET_FD, frame->data, frame->len, MSG_NOSIGNAL) == (ssize_t)frame->len;
    g_mutex_unlock(&sending);
    return sent;
}

/* Dying is the quickest way to free the GPUs, and there is no time to wait for the agent. */
static void give_way(void *context, const char *reason)
{
    Fb__Reply reply = FB__REPLY__INIT;
    reply.busy = (char *)reason;
    send_reply(&reply);
    kill(getpid(), SIGKILL);
}

/* Returns NULL when the agent has gone. */
static const Fb__Step *receive_step(GByteArray *pending, struct arena *arena)
{
    ProtobufCMessage *step;
    struct error error;
    while (frame_take(pending, MESSAGE_MAX_BYTES, &fb__step__descriptor, arena, &step, &error)) {
        if (step)
            return (const Fb__Step *)step;
        uint8_t bytes[4096];
        ssize_t count = read(WORKER_SOCKET_FD, bytes, sizeof bytes);
        if (count <= 0)
            break;
        g_byte_array_append(pending, bytes, count);
    }
    return NULL;
}

static const Fb__Vote *exchange_values(void *pending, const Fb__Vote *vote, struct arena *arena)
{
    Fb__Reply reply = FB__REPLY__INIT;
    reply.vote = (Fb__Vote *)vote;
    const Fb__Step *step = send_reply(&reply) ? receive_step(pending, arena) : NULL;
    return step && step->body_case == FB__STEP__BODY_VOTE ? step->vote : NULL;
}

static void serve(struct worker *worker)
{
    g_autoptr(GByteArray) pending = g_byte_array_new();
    worker_set_sync_channel(worker, (struct sync_channel){exchange_values, pending});
    worker_set_on_newcomer(worker, give_way);
    for (;;) {
        g_autoptr(Arena) arena = arena_create();
        const Fb__Step *step = receive_step(pending, arena);
        if (!step || !send_reply(worker_step(worker, step)) ||
            step->body_case == FB__STEP__BODY_RELEASE)
            return;
    }
}

/* Answers the open step with the error, so that the error reaches the operator. */
static int refuse(struct error *error)
{
    Fb__Failure failure = FB__FAILURE__INIT;
    Fb__Reply reply = FB__REPLY__INIT;
    failure.message = error->message;
    reply.failure = &failure;
    g_autoptr(GByteArray) pending = g_byte_array_new();
    g_autoptr(Arena) arena = arena_create();
    if (!receive_step(pending, arena) || !send_reply(&reply))
        fprintf(stderr, "%s\n", error->message);
    return 2;
}

int main(int argc, char **argv)
{
    struct sim_options sim = {.seed = UINT64_MAX};
    uint32_t aliases = 0;
    const char *storage_dir = NULL;
    bool check = false;
    const struct option_spec options[] = {
        {"simulate", 0, OPTION_TEXT, &sim.model, "MODEL", .help = "Simulate this server"},
        {"fault", 0, OPTION_TEXTS, &sim.faults, "KIND[:GPU]", .help = "Simulate this fault"},
        {"seed", 0, OPTION_UINT64, &sim.seed, "N", .help = "Seed the simulation"},
        {"pace", 0, OPTION_REAL, &sim.pace, "X", .help = "Real seconds for each simulated one"},
        {"alias", 0, OPTION_UINT32, &aliases, "N", "Show one real GPU as N", 1, .max = GPUS_MAX},
        {"storage-dir", 0, OPTION_PATH, &storage_dir, "DIR", .help = "For the storage tests' file"},
        {"check", 0, OPTION_FLAG, &check, .help = "Only check these options"},
        {0},
    };
    const struct usage usage = {"fleetbw-worker", "[OPTION]...",
                                "Measures GPUs for fleetbw-agent, which starts it. To measure this "
                                "host, use `fleetbw run --local`.",
                                "fleetbw-worker --simulate hgx-h100 --check", .options = options};
    g_autoptr(Arena) arena = arena_create();
    struct error error = {0};
    bool parsed = options_parse(arena, &usage, argv, NULL, &error);
    sim.unseeded = sim.seed == UINT64_MAX;
    sim.seed = sim.unseeded ? 0 : sim.seed;
    struct backend *backend = parsed ? choose_backend(&sim, aliases, check, &error) : NULL;
    if (!backend && error.status == STATUS_OK)
        return 0;
    if (!backend && parsed && !check)
        return refuse(&error);
    if (!backend) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }

    /* SIGTERM is left to the agent. Otherwise one sent to both would look like a crash. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGTERM, SIG_IGN);
    struct worker *worker = worker_create(backend);
    worker_set_storage_dir(worker, storage_dir);
    if (!check)
        serve(worker);
    worker_destroy(worker);
    return 0;
}
