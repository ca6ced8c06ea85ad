#include "run/passes.h"

#include "multinode/pass.h"
#include "run/freshness.h"
#include "run/pass_state.h"
#include "run/transport.h"

enum {
    FACTS_TIMEOUT_S = 120 /* so that one stuck host does not keep the stale ones waiting long */
};

/* The progress of one of the worklist's hosts. */
struct pass_host {
    struct worklist_host *item;
    enum host_state state;
    const char *busy; /* why it was busy in an earlier pass; or NULL */
    bool same_gpus;   /* in PASS_FACTS: it has the GPUs that its recent figures are of */
    double share;
    Fb__Record *end;            /* stored together with the outcome, or not at all */
    struct arena *arena;        /* holds `end` */
    struct host_result *result; /* used only when there is no store */
    uint64_t outcome_change;    /* the writer's number for its latest outcome */
};

struct passes {
    uv_loop_t *loop;
    const struct run_setup *setup;
    const struct run_observer *observer;
    struct passes_owner owner;
    struct fanout_transport transport;
    struct writer *writer; /* or NULL */
    struct arena *arena;
    enum pass_state state;
    struct pass_host *first_hosts; /* one for each of the worklist's */
    struct pass_host *hosts;       /* those, or the second pass's */
    size_t count;
    uint32_t attempts;         /* so far, which is the number of the next */
    const char *cancel_reason; /* names the person, since an agent knows only the controller */

    /* The pass under way. */
    struct fanout *fanout;            /* for SCOPE_HOST */
    struct multinode_pass *multinode; /* for the other scopes */
    GArray *fanout_hosts;             /* each a struct fanout_host */
    GPtrArray *in_pass;               /* each a struct pass_host, in the same order */
    size_t outcomes;                  /* how many of those hosts have finished */
    Fb__JobRequest request;
    uint32_t attempt;
    bool paused;
};

static bool is_attaching(const struct passes *passes)
{
    return pass_state_info(passes->state)->attaches;
}

static bool is_second(const struct passes *passes)
{
    return pass_state_info(passes->state)->second;
}

static bool is_multinode(const struct passes *passes)
{
    return pass_state_info(passes->state)->scope != SCOPE_HOST;
}

/* Whether the pass's jobs can be attached to later. */
static bool has_lasting_jobs(const struct passes *passes)
{
    return !is_multinode(passes) && passes->state != PASS_FACTS;
}

static void on_dialling(void *context, size_t index)
{
    struct passes *passes = context;
    struct pass_host *host = passes->in_pass->pdata[index];
    host->state = HOST_RUNNING;
    /* A host stays done during a second pass, since it has its first figures. */
    if (passes->writer)
        writer_update_host(passes->writer, &(struct host_update){
                                               host->item->position, passes->attempt,
                                               is_second(passes) ? HOST_DONE : HOST_RUNNING,
                                               .job_open = has_lasting_jobs(passes), .reason = ""});
}

static void on_request(void *context, size_t index, struct arena *arena, Fb__JobRequest *request)
{
    const struct passes *passes = context;
    const struct pass_host *host = passes->in_pass->pdata[index];
    if (host->item->retest_cells)
        retest_cells_request(arena, host->item->retest_cells, request);
}

static struct host_result *result_of(struct passes *passes, struct pass_host *host)
{
    if (!host->result) {
        host->result = host_result_create(host->item->target->name);
        host->result->request = message_copy(host->result->arena, &passes->request.base);
        host->result->entry = message_copy(
            host->result->arena, &target_entry(host->result->arena, host->item->target)->base);
    }
    return host->result;
}

static void on_record(void *context, size_t index, const Fb__Record *record, GBytes *encoded)
{
    struct passes *passes = context;
    struct pass_host *host = passes->in_pass->pdata[index];
    host->item->records++;
    if (passes->state == PASS_FACTS && record->body_case == FB__RECORD__BODY_FACTS)
        host->same_gpus = freshness_has_same_gpus(host->item, record->facts);
    if (!passes->setup->store) {
        struct host_result *result = result_of(passes, host);
        host_result_add(result, message_copy(result->arena, &record->base));
    } else if (record->body_case == FB__RECORD__BODY_END) {
        host->arena = arena_create();
        host->end = message_copy(host->arena, &record->base);
    } else if (passes->writer) {
        writer_add_record(passes->writer, host->item->position, passes->attempt, record, encoded);
        passes->owner.on_stored(passes->owner.context);
    }
}

static void on_progress(void *context, size_t index, uint32_t done, uint32_t total)
{
    struct passes *passes = context;
    struct pass_host *host = passes->in_pass->pdata[index];
    host->share = total ? MIN((double)done / total, 1) : 0;
}

static bool is_unreachable(enum host_state state)
{
    return state == HOST_UNREACHABLE || state == HOST_REJECTED || state == HOST_TIMED_OUT;
}

/* Returns whether the host's agent may still hold records of this job. */
static bool leaves_job_open(const struct passes *passes, const struct pass_host *host,
                            enum host_state state)
{
    if (passes->transport.ssh)
        return false;
    /* The controller ends a group's results with a JobEnd of its own, so a host that never
     * answered has that one record. Any other lost host is worth asking later, as its agent knows
     * whether it went down. */
    if (is_multinode(passes))
        return is_unreachable(state) && host->item->records > 1;
    if (!has_lasting_jobs(passes))
        return false;
    bool began = is_attaching(passes) || host->item->records > 0;
    bool unconfirmed = is_unreachable(state) || state == HOST_CANCELLED;
    return state == HOST_RUNNING || (began && unconfirmed && !host->end);
}

static void store_outcome(struct passes *passes, struct pass_host *host,
                          const struct fanout_outcome *outcome)
{
    struct host_update update = {
        .position = host->item->position,
        .attempt = passes->attempt,
        .state = outcome->state,
        .job_open = leaves_job_open(passes, host, outcome->state),
        .reason = outcome->reason,
        .agent_version = outcome->agent_version,
        .record = host->end,
    };
    if (passes->cancel_reason && outcome->state == HOST_CANCELLED &&
        g_str_has_prefix(outcome->reason, "cancelled by "))
        update.reason = passes->cancel_reason;
    g_autofree char *gap = NULL;
    if (is_second(passes) && outcome->state != HOST_DONE) {
        gap = g_strdup_printf("%s: %s", host_state_name(outcome->state), outcome->reason);
        update.second_pass_gap = outcome->state == HOST_RUNNING ? NULL : gap;
        update.state = HOST_DONE;
        update.reason = "";
    }
    host->outcome_change = writer_update_host(passes->writer, &update);
    if (++passes->outcomes == passes->in_pass->len)
        writer_flush(passes->writer);
}

static enum fanout_storing ask_storing(void *context, size_t index)
{
    const struct passes *passes = context;
    const struct pass_host *host = passes->in_pass->pdata[index];
    if (!passes->writer)
        return FANOUT_NOT_STORED;
    struct writer_status status;
    writer_read_status(passes->writer, &status);
    if (status.committed >= host->outcome_change)
        return FANOUT_STORED;
    return status.error.status == STATUS_OK ? FANOUT_STORING : FANOUT_NOT_STORED;
}

/* Whether a host that was to be measured is still to be, after this pass left it in `state`. */
static bool still_needs_measuring(const struct passes *passes, enum host_state state)
{
    if (!is_attaching(passes))
        return state == HOST_PENDING;
    return is_second(passes) ||
           !(state == HOST_DONE || state == HOST_RUNNING || is_unreachable(state));
}

static void on_outcome(void *context, size_t index, const struct fanout_outcome *latest)
{
    struct passes *passes = context;
    struct pass_host *host = passes->in_pass->pdata[index];
    const struct fanout_outcome *outcome = latest;
    struct fanout_outcome busy = {HOST_BUSY, host->busy, .agent_version = latest->agent_version};
    struct fanout_outcome read = {host->same_gpus ? HOST_FRESH : HOST_PENDING, "",
                                  .agent_version = latest->agent_version};
    if (latest->state == HOST_DONE && passes->state == PASS_FACTS)
        outcome = &read;
    else if (latest->state == HOST_DONE && host->busy)
        outcome = &busy;
    else if (latest->state == HOST_BUSY && !is_attaching(passes) && !is_second(passes))
        host->busy = arena_strdup(passes->arena, latest->reason);
    if (passes->writer)
        store_outcome(passes, host, outcome);
    g_clear_pointer(&host->arena, arena_destroy);
    host->end = NULL;

    host->item->attach = false;
    host->item->measure &= still_needs_measuring(passes, outcome->state);
    host->state = host->item->measure ? HOST_PENDING : outcome->state;
    host->share = 0;
    if (outcome->state == HOST_PENDING)
        host->item->fresh_gpus = NULL;
    if (outcome->state == HOST_BUSY && !host->item->measure)
        passes->owner.on_busy(passes->owner.context, host->item);
    if (passes->setup->store)
        return;
    struct host_result *result = result_of(passes, host);
    host->result = NULL;
    result->state = outcome->state;
    result->reason = arena_strdup(result->arena, outcome->reason);
    result->agent_version = arena_strdup(result->arena, outcome->agent_version);
    passes->observer->on_host(passes->observer->context, host - passes->hosts, result);
}

static void add_to_pass(struct passes *passes, struct pass_host *host)
{
    struct worklist_host *item = host->item;
    item->records = is_attaching(passes) ? item->records : 0;
    struct fanout_host dialled = {item->target, item->records};
    g_array_append_val(passes->fanout_hosts, dialled);
    g_ptr_array_add(passes->in_pass, host);
}

/* Returns the first host that still has a job to attach to, or NULL. */
static const struct worklist_host *find_attachable(const struct passes *passes)
{
    for (size_t i = 0; i < passes->count; i++)
        if (passes->hosts[i].item->attach)
            return passes->hosts[i].item;
    return NULL;
}

/* Every earlier job is collected before a new one starts. */
static enum pass_state choose_first_pass(const struct passes *passes)
{
    const struct worklist_host *attachable = find_attachable(passes);
    if (attachable)
        return attachable->second_pass ? PASS_ATTACH_SECOND : PASS_ATTACH;
    for (size_t i = 0; i < passes->count; i++)
        if (passes->hosts[i].item->measure)
            return PASS_FACTS;
    return PASS_FIRST_DONE;
}

/* Of the states in which passes are left, only those from which a pass may attach have a choice of
 * moves. */
static enum pass_state choose_next(const struct passes *passes)
{
    unsigned moves = pass_state_info(passes->state)->moves;
    return moves & 1U << PASS_ATTACH ? choose_first_pass(passes)
                                     : (enum pass_state)g_bit_nth_lsf(moves, -1);
}

/* Builds the request of the present state's pass. Returns false if that has no work to start. */
static bool prepare_request(struct passes *passes)
{
    const struct run_info *run = &passes->setup->worklist->run;
    const Fb__JobRequest *whole = run->plan->request;
    Fb__JobRequest *request = &passes->request;
    passes->attempt = is_attaching(passes) ? find_attachable(passes)->attempt : passes->attempts;
    *request = *whole;
    request->attach = is_attaching(passes);
    request->detach = run->detached && passes->state != PASS_SECOND;
    request->id = arena_printf(passes->arena, "%s-%u", run->uuid, passes->attempt);
    if (is_multinode(passes))
        request->recovery_id = request->id;
    if (passes->state != PASS_SINGLE_HOST)
        request->watch_s = 0;
    request->n_tests = 0;
    request->tests = NULL;
    if (passes->state == PASS_FACTS) {
        request->kind = FB__JOB_REQUEST__KIND__INSPECT;
        request->soak_s = 0;
        request->detach = false;
        return true;
    }
    for (size_t i = 0; i < whole->n_tests; i++)
        if (test_scope_of(catalogue_find(whole->tests[i])) == pass_state_info(passes->state)->scope)
            MESSAGE_APPEND(passes->arena, request, tests, whole->tests[i]);
    return request->n_tests || (!is_multinode(passes) && (whole->soak_s || !whole->n_tests));
}

/* A multi-node pass dials a busy host too, so that its NVLink domain is not measured without it
 * by mistake. */
static bool belongs_in_pass(const struct passes *passes, const struct pass_host *host)
{
    if (is_attaching(passes))
        return host->item->attach && host->item->attempt == passes->attempt;
    if (is_multinode(passes))
        return host->state == HOST_PENDING || host->state == HOST_DONE || host->state == HOST_BUSY;
    return host->item->measure && (passes->state != PASS_FACTS || host->item->fresh_gpus);
}

static void choose_hosts(struct passes *passes)
{
    bool has_work = prepare_request(passes) || is_attaching(passes);
    for (size_t i = 0; i < passes->count; i++) {
        struct pass_host *host = &passes->hosts[i];
        host->item->measure &= has_work;
        if (has_work && belongs_in_pass(passes, host))
            add_to_pass(passes, host);
    }
}

static bool has_no_pass_left(const struct passes *passes)
{
    return passes->state == PASS_FIRST_DONE || passes->state == PASS_ALL_DONE;
}

/* Moves on to the next pass that has hosts. Returns false if there is none. */
static bool plan_pass(struct passes *passes)
{
    g_array_set_size(passes->fanout_hosts, 0);
    g_ptr_array_set_size(passes->in_pass, 0);
    while (!passes->in_pass->len && !has_no_pass_left(passes)) {
        pass_state_move(&passes->state, choose_next(passes));
        if (!has_no_pass_left(passes))
            choose_hosts(passes);
    }
    return passes->in_pass->len > 0;
}

static void on_pass_done(void *context)
{
    struct passes *passes = context;
    passes->fanout = NULL;
    passes->multinode = NULL;
    passes->owner.on_pass_done(passes->owner.context);
}

struct fanout_options passes_dialling_options(struct passes *passes)
{
    return (struct fanout_options){.transport = passes->transport};
}

static bool start_pass(struct passes *passes, struct error *error)
{
    const Fb__RunPlan *plan = passes->setup->worklist->run.plan;
    bool facts = passes->state == PASS_FACTS;
    bool loads = !is_attaching(passes) && !facts; /* a pass that adds no load is not throttled */
    struct fanout_options options = passes_dialling_options(passes);
    options.request = &passes->request;
    options.parallel = loads ? plan->parallel : 0;
    options.timeout_ms =
        MIN(plan->timeout_s, facts ? FACTS_TIMEOUT_S : UINT32_MAX) * UINT64_C(1000);
    options.stagger_ms = loads ? plan->stagger_ms : 0;
    options.leave = passes->setup->leave && !facts;
    struct fanout_observer observer = {.on_dialling = on_dialling,
                                       .on_request = on_request,
                                       .on_record = on_record,
                                       .on_progress = on_progress,
                                       .on_outcome = on_outcome,
                                       .on_done = on_pass_done,
                                       .context = passes,
                                       .ask_storing = ask_storing};
    passes->outcomes = 0;
    passes->paused = false;
    const struct fanout_host *hosts = (struct fanout_host *)passes->fanout_hosts->data;
    if (!is_multinode(passes))
        passes->fanout = fanout_start(passes->loop, hosts, passes->fanout_hosts->len, &options,
                                      &observer, error);
    else
        passes->multinode = multinode_pass_start(passes->loop, hosts, passes->fanout_hosts->len,
                                                 &options, plan, &observer, error);
    return passes_under_way(passes);
}

/* Stores a new attempt for the pass that has just started. No host is dialled until the loop
 * turns, so if this fails the owner can still give up before any agent knows. */
static void store_pass(struct passes *passes)
{
    if (!passes->writer || !passes_under_way(passes) || is_attaching(passes))
        return;
    writer_add_attempt(passes->writer, passes->attempts++, is_second(passes),
                       g_get_real_time() / 1000);
    uv_update_time(
        passes->loop); /* that blocked on the disk, and the hosts' deadlines count from now */
    passes->owner.on_stored(passes->owner.context);
}

static void set_hosts(struct passes *passes, GArray *hosts)
{
    passes->hosts = arena_alloc(passes->arena, hosts->len * sizeof(struct pass_host));
    passes->count = hosts->len;
    for (size_t i = 0; i < passes->count; i++)
        passes->hosts[i].item = &g_array_index(hosts, struct worklist_host, i);
}

struct passes *passes_create(uv_loop_t *loop, const struct run_setup *setup,
                             const struct run_observer *observer, const struct passes_owner *owner)
{
    struct arena *arena = arena_create();
    struct passes *passes = arena_alloc(arena, sizeof *passes);
    *passes = (struct passes){
        .loop = loop,
        .setup = setup,
        .observer = observer,
        .owner = *owner,
        .transport = transport_choose(arena, &setup->access, setup->worklist->run.plan),
        .arena = arena,
        .attempts = setup->worklist->run.attempts,
        .fanout_hosts = g_array_new(FALSE, FALSE, sizeof(struct fanout_host)),
        .in_pass = g_ptr_array_new(),
    };
    set_hosts(passes, setup->worklist->hosts);
    passes->first_hosts = passes->hosts;
    return passes;
}

void passes_destroy(struct passes *passes)
{
    g_array_unref(passes->fanout_hosts);
    g_ptr_array_unref(passes->in_pass);
    transport_fini(&passes->transport);
    arena_destroy(passes->arena);
}

void passes_store_with(struct passes *passes, struct writer *writer, bool resumed)
{
    passes->writer = writer;
    if (resumed)
        store_pass(passes);
    else
        passes->attempts = 1;
    /* A new run's hosts are stored with a job open in attempt 0, but reading facts leaves none. */
    for (size_t i = 0; !resumed && passes->state == PASS_FACTS && i < passes->count; i++)
        writer_update_host(writer, &(struct host_update){passes->hosts[i].item->position,
                                                         .state = HOST_PENDING, .reason = ""});
}

void passes_begin_again(struct passes *passes)
{
    pass_state_move(&passes->state, PASS_NOT_STARTED);
    passes->hosts = passes->first_hosts;
    passes->count = passes->setup->worklist->hosts->len;
    for (size_t i = 0; i < passes->count; i++)
        passes->hosts[i].busy = NULL;
}

void passes_begin_second(struct passes *passes, GArray *suspects)
{
    pass_state_move(&passes->state, PASS_SECOND_DUE);
    set_hosts(passes, suspects);
}

bool passes_start_next(struct passes *passes, struct error *error)
{
    if (plan_pass(passes) && !start_pass(passes, error))
        return false;
    store_pass(passes);
    return true;
}

bool passes_under_way(const struct passes *passes)
{
    return passes->fanout || passes->multinode;
}

void passes_pause(struct passes *passes, bool paused)
{
    if (passes->fanout && paused != passes->paused) {
        passes->paused = paused;
        fanout_pause(passes->fanout, paused);
    }
}

void passes_cancel(struct passes *passes, const char *by)
{
    if (by)
        passes->cancel_reason = arena_printf(passes->arena, "cancelled by %s", by);
    if (passes->fanout)
        fanout_cancel(passes->fanout);
    if (passes->multinode)
        multinode_pass_cancel(passes->multinode);
}

void passes_give_up(struct passes *passes)
{
    if (passes->fanout && is_attaching(passes) && passes->request.detach)
        fanout_abandon(passes->fanout);
    else
        passes_cancel(passes, NULL);
}

void passes_read_progress(const struct passes *passes, struct run_progress *progress)
{
    progress->hosts = passes->count;
    double done = 0;
    size_t answering = 0;
    for (size_t i = 0; i < passes->count; i++) {
        const struct pass_host *host = &passes->hosts[i];
        progress->states[host->state]++;
        answering += host->state <= HOST_DONE ||
                     (host->state == HOST_BUSY && passes->setup->worklist->run.plan->wait_s);
        done += host->state == HOST_DONE ? 1 : host->share;
    }
    progress->share = answering ? done / answering : 1;
}
