#include "multinode/group.h"

#include "multinode/schedule.h"

enum {
    BUSY_WAIT_MS = 20000, /* how long to wait for hosts that another run holds */
    BACKOFF_LEAST_MS = 100,
    BACKOFF_MOST_MS = 1500,
};

struct host {
    struct arena *arena; /* holds its latest facts */
    bool ready;          /* its agent has reserved it, and awaits the first step */
    bool ended;          /* its job is over */
    bool refused;        /* no record has come, so if the host is busy, its agent has another job */
    struct group_outcome outcome;
};

struct group {
    uv_timer_t timer;
    struct arena *arena;
    struct group_setup setup;
    struct group_observer observer;
    Fb__JobRequest request;
    unsigned tries;
    uint64_t give_up_ms;
    bool cancelled;

    /* The current try at reserving the hosts. */
    struct fanout *fanout;
    struct host *hosts;
    const struct host *busy_host; /* if set, all are being released because this one is busy */
    struct group_schedule *schedule;
    bool released;

    /* By rank: the results that the observer has been given; NULL at first. */
    const struct group_member *given;
    struct arena *given_arena;
    size_t tests_given;
};

static const char *name_of(const struct group *group, const struct host *host)
{
    return group->setup.hosts[host - group->hosts].target->name;
}

static void send_step(void *context, uint32_t rank, const Fb__GroupStep *step)
{
    fanout_step(((struct group *)context)->fanout, rank, step);
}

static bool results_are_equal(const Fb__TestResult *a, const Fb__TestResult *b)
{
    g_autoptr(GBytes) first = message_encode(&a->base);
    g_autoptr(GBytes) second = message_encode(&b->base);
    return g_bytes_equal(first, second);
}

/* Gives the observer each result of `latest` that it lacks. An earlier test's result is given again
 * only if it has changed, as when a GPU that failed in it has since been excluded. */
static void give_results(struct group *group, const struct group_member *latest)
{
    for (size_t rank = 0; rank < group->setup.count; rank++) {
        for (size_t i = 0; i < latest[rank].n_results; i++) {
            Fb__Record record = FB__RECORD__INIT;
            record.body_case = FB__RECORD__BODY_TEST;
            record.test = latest[rank].results[i];
            if (i >= group->tests_given ||
                !results_are_equal(group->given[rank].results[i], record.test))
                group->observer.on_record(group->observer.context, rank, &record);
        }
    }
    g_clear_pointer(&group->given_arena, arena_destroy);
    group->given = latest;
    group->tests_given = latest->n_results;
}

static void follow_schedule(struct group *group)
{
    if (group->tests_given < group_schedule_tests_done(group->schedule)) {
        struct arena *arena = arena_create();
        give_results(group, group_schedule_results_so_far(group->schedule, arena));
        group->given_arena = arena;
    }
    group->observer.on_progress(group->observer.context,
                                group_schedule_share_done(group->schedule));
    if (!group_schedule_is_over(group->schedule) || group->released || group->cancelled)
        return;
    group->released = true;
    Fb__GroupStep__Release release = FB__GROUP_STEP__RELEASE__INIT;
    Fb__GroupStep step = FB__GROUP_STEP__INIT;
    step.body_case = FB__GROUP_STEP__BODY_RELEASE;
    step.release = &release;
    for (uint32_t rank = 0; rank < group->setup.count; rank++)
        send_step(group, rank, &step);
}

static const char *describe_absence(struct group *group, const struct host *host)
{
    return arena_printf(group->arena, "%s: %s", host_state_name(host->outcome.state),
                        host->outcome.reason);
}

static void begin_if_reserved(struct group *group)
{
    size_t count = group->setup.count;
    for (size_t rank = 0; rank < count; rank++)
        if (!group->hosts[rank].ready && !group->hosts[rank].ended)
            return;
    if (group->busy_host || group->cancelled)
        return;
    struct group_host *members = arena_alloc(group->arena, count * sizeof *members);
    for (size_t rank = 0; rank < count; rank++) {
        const struct host *host = &group->hosts[rank];
        members[rank].name = name_of(group, host);
        if (!group->setup.domain)
            members[rank].switch_name = target_switch(group->setup.hosts[rank].target);
        if (host->ended) {
            members[rank].absence = describe_absence(group, host);
            continue;
        }
        Fb__Record record = FB__RECORD__INIT;
        record.body_case = FB__RECORD__BODY_FACTS;
        members[rank].facts = record.facts = message_copy(group->arena, &host->outcome.facts->base);
        group->observer.on_record(group->observer.context, rank, &record);
    }
    const struct group_setup *setup = &group->setup;
    group->schedule = group_schedule_start(
        &(struct group_schedule_setup){members, count, &group->request, setup->whole_buffer,
                                       setup->partners, setup->domain, send_step, group});
    follow_schedule(group);
}

static void on_record(void *context, size_t rank, const Fb__Record *record, GBytes *encoded)
{
    struct host *host = &((struct group *)context)->hosts[rank];
    host->refused = false;
    if (record->body_case == FB__RECORD__BODY_FACTS) {
        arena_destroy(host->arena);
        host->arena = arena_create();
        host->outcome.facts = message_copy(host->arena, &record->facts->base);
    } else if (record->body_case == FB__RECORD__BODY_END) {
        host->outcome.rounds = record->end->rounds;
        host->outcome.elapsed_s = record->end->elapsed_s;
    }
}

static bool on_reply(void *context, size_t rank, const Fb__GroupReply *reply)
{
    struct group *group = context;
    struct host *host = &group->hosts[rank];
    if (group->schedule) {
        if (!group_schedule_on_reply(group->schedule, rank, reply))
            return false;
        follow_schedule(group);
        return true;
    }
    if (host->ready || !host->outcome.facts || host->outcome.facts->n_gpus > group->setup.most_gpus)
        return false;
    host->ready = true;
    begin_if_reserved(group);
    return true;
}

static bool has_time_to_wait(const struct group *group)
{
    return !group->cancelled && uv_now(group->timer.loop) < group->give_up_ms;
}

/* Real work may last for days, but another controller will soon release its group. */
static bool is_worth_waiting_for(const struct group *group, const struct host *host)
{
    return host->refused && has_time_to_wait(group);
}

static void on_outcome(void *context, size_t rank, const struct fanout_outcome *outcome)
{
    struct group *group = context;
    struct host *host = &group->hosts[rank];
    host->ended = true;
    host->outcome.state = outcome->state;
    host->outcome.reason = arena_strdup(group->arena, outcome->reason);
    if (outcome->state == HOST_DONE && !group->released) {
        host->outcome.state = HOST_ERROR;
        host->outcome.reason = "its job ended before the group's did";
    }
    if (group->schedule) {
        group_schedule_on_loss(group->schedule, rank, describe_absence(group, host));
        follow_schedule(group);
    } else if (outcome->state == HOST_BUSY && !group->busy_host &&
               (group->setup.domain || is_worth_waiting_for(group, host))) {
        group->busy_host = host;
        fanout_cancel(group->fanout);
    } else {
        begin_if_reserved(group);
    }
}

static void clear_hosts(struct group *group)
{
    for (size_t rank = 0; rank < group->setup.count; rank++) {
        arena_destroy(group->hosts[rank].arena);
        group->hosts[rank] = (struct host){.refused = true};
    }
    group->busy_host = NULL;
}

static void finish(uv_handle_t *timer)
{
    struct group *group = timer->data;
    if (group->schedule && group->tests_given < group->request.n_tests)
        give_results(group, group_schedule_results(group->schedule));
    struct group_outcome *outcomes =
        arena_alloc(group->arena, group->setup.count * sizeof *outcomes);
    for (size_t rank = 0; rank < group->setup.count; rank++) {
        struct group_outcome *outcome = &outcomes[rank];
        *outcome = group->hosts[rank].outcome;
        outcome->reserved = group->schedule != NULL;
        if (!group->busy_host || group->cancelled || outcome->state != HOST_CANCELLED)
            continue;
        outcome->state = HOST_BUSY;
        outcome->reason = arena_printf(
            group->arena,
            "%s, in the same NVLink domain, is busy (%s); leave that host out to measure the rest",
            name_of(group, group->busy_host), group->busy_host->outcome.reason);
    }
    group->observer.on_done(group->observer.context, outcomes);
    clear_hosts(group);
    arena_destroy(group->given_arena);
    group_schedule_destroy(group->schedule);
    arena_destroy(group->arena);
}

static void end_all(struct group *group, enum host_state state, const char *reason)
{
    for (size_t rank = 0; rank < group->setup.count; rank++) {
        group->hosts[rank].outcome.state = state;
        group->hosts[rank].outcome.reason = arena_strdup(group->arena, reason);
    }
    uv_close((uv_handle_t *)&group->timer, finish);
}

static void try_to_reserve(uv_timer_t *timer);

static void on_fanout_done(void *context)
{
    struct group *group = context;
    group->fanout = NULL;
    bool again = group->busy_host && !group->cancelled &&
                 (!group->setup.domain || is_worth_waiting_for(group, group->busy_host));
    if (again)
        uv_timer_start(&group->timer, try_to_reserve,
                       g_random_int_range(BACKOFF_LEAST_MS, BACKOFF_MOST_MS), 0);
    else
        uv_close((uv_handle_t *)&group->timer, finish);
}

static void try_to_reserve(uv_timer_t *timer)
{
    struct group *group = timer->data;
    clear_hosts(group);
    if (group->cancelled) {
        end_all(group, HOST_CANCELLED, "cancelled before it began");
        return;
    }
    struct fanout_options options = group->setup.options;
    group->request.id = arena_printf(group->arena, "%s.%u", options.request->id, ++group->tries);
    options.request = &group->request;
    struct fanout_observer observer = {.on_record = on_record,
                                       .on_reply = on_reply,
                                       .on_outcome = on_outcome,
                                       .on_done = on_fanout_done,
                                       .context = group};
    struct error error;
    group->fanout = fanout_start(timer->loop, group->setup.hosts, group->setup.count, &options,
                                 &observer, &error);
    if (!group->fanout)
        end_all(group, HOST_ERROR, error.message);
}

struct group *group_start(uv_loop_t *loop, const struct group_setup *setup,
                          const struct group_observer *observer)
{
    struct arena *arena = arena_create();
    struct group *group = arena_alloc(arena, sizeof *group);
    *group = (struct group){.timer.data = group,
                            .arena = arena,
                            .setup = *setup,
                            .observer = *observer,
                            .request = *setup->options.request,
                            .give_up_ms = uv_now(loop) + BUSY_WAIT_MS,
                            .hosts = arena_alloc(arena, setup->count * sizeof(struct host))};
    uv_timer_init(loop, &group->timer);
    uv_timer_start(&group->timer, try_to_reserve, 0, 0);
    return group;
}

void group_cancel(struct group *group)
{
    group->cancelled = true;
    if (group->schedule)
        group_schedule_stop(group->schedule, "the run was cancelled");
    if (group->fanout && !group->busy_host)
        fanout_cancel(group->fanout);
    else if (uv_is_active((uv_handle_t *)&group->timer))
        uv_timer_start(&group->timer, try_to_reserve, 0, 0);
}
