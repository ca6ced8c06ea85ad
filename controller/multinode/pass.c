#include "multinode/pass.h"

#include "catalogue/result.h"
#include "model/labels.h"
#include "multinode/group.h"
#include "multinode/grouping.h"
#include "net/protocol.h"

enum {
    HOSTS_AT_ONCE_MAX = 1024,
    PROGRESS_STEPS = 1000
};

struct host {
    uint32_t sequence; /* of its next record */
    struct candidate candidate;
    bool surveyed;
    const char *agent_version;
};

struct multinode_pass {
    uv_loop_t *loop;
    struct arena *arena;
    const struct fanout_host *fanout_hosts;
    struct host *hosts;
    size_t count;
    struct fanout_options options;
    const Fb__RunPlan *plan;
    struct fanout_observer observer;
    Fb__JobRequest *request;   /* what each group runs */
    Fb__JobRequest inspection; /* what the survey runs, to read the facts */

    struct fanout *survey;
    GPtrArray *groups;
    size_t begun;       /* how many groups have been started or skipped */
    GPtrArray *running; /* each a struct running_group */
    size_t hosts_running;
    bool cancelled;
};

/* A group that is being run. */
struct running_group {
    struct multinode_pass *pass;
    const GArray *members; /* each a struct candidate */
    struct fanout_host *hosts;
    struct group *group;
    uint32_t progress;
};

static void forward_record(struct multinode_pass *pass, size_t index, Fb__Record record)
{
    record.sequence = pass->hosts[index].sequence++;
    pass->observer.on_record(pass->observer.context, index, &record, NULL);
}

static void send_record(struct multinode_pass *pass, size_t index, Fb__Record__BodyCase kind,
                        const void *body)
{
    Fb__Record record = FB__RECORD__INIT;
    record.body_case = kind;
    record.facts = (void *)body; /* the members of a oneof share one address */
    forward_record(pass, index, record);
}

/* Sends a result with no cells for each test: waived if there is a `waiver`, or else skipped. */
static void send_untried(struct multinode_pass *pass, size_t index, const char *waiver,
                         const char *reason)
{
    const Fb__JobRequest *request = pass->request;
    for (size_t i = 0; i < request->n_tests; i++) {
        g_autoptr(Arena) arena = arena_create();
        struct planned_test planned = {catalogue_find(request->tests[i]), waiver, .note = NULL};
        send_record(pass, index, FB__RECORD__BODY_TEST,
                    result_make(arena, &planned, NULL, 0, request->settings, reason));
    }
}

static void end_host(struct multinode_pass *pass, size_t index, const struct group_outcome *outcome)
{
    Fb__JobEnd end = FB__JOB_END__INIT;
    end.state = outcome->state == HOST_DONE        ? FB__JOB_END__STATE__DONE
                : outcome->state == HOST_BUSY      ? FB__JOB_END__STATE__BUSY
                : outcome->state == HOST_CANCELLED ? FB__JOB_END__STATE__CANCELLED
                                                   : FB__JOB_END__STATE__ERROR;
    end.reason = (char *)outcome->reason;
    end.rounds = outcome->rounds;
    end.elapsed_s = outcome->elapsed_s;
    send_record(pass, index, FB__RECORD__BODY_END, &end);
    pass->observer.on_outcome(
        pass->observer.context, index,
        &(struct fanout_outcome){outcome->state, outcome->reason,
                                 .agent_version = pass->hosts[index].agent_version});
}

static const struct candidate *member_at(const GArray *members, size_t rank)
{
    return &g_array_index(members, struct candidate, rank);
}

static void advance(struct multinode_pass *pass);

static void on_group_progress(void *context, double share)
{
    struct running_group *running = context;
    const struct fanout_observer *observer = &running->pass->observer;
    uint32_t progress = (uint32_t)(share * PROGRESS_STEPS);
    for (size_t rank = 0; rank < running->members->len && progress != running->progress; rank++)
        observer->on_progress(observer->context, member_at(running->members, rank)->index, progress,
                              PROGRESS_STEPS);
    running->progress = progress;
}

static void on_group_record(void *context, size_t rank, const Fb__Record *record)
{
    struct running_group *running = context;
    const struct candidate *member = member_at(running->members, rank);
    /* The survey has sent the host's facts, so these are needed only if its GPUs have changed. */
    if (record->body_case != FB__RECORD__BODY_FACTS || record->facts->n_gpus != member->gpus)
        forward_record(running->pass, member->index, *record);
}

static void on_group_done(void *context, const struct group_outcome *outcomes)
{
    struct running_group *running = context;
    struct multinode_pass *pass = running->pass;
    for (size_t rank = 0; rank < running->members->len; rank++) {
        const struct group_outcome *outcome = &outcomes[rank];
        size_t index = member_at(running->members, rank)->index;
        if (outcome->facts)
            send_record(pass, index, FB__RECORD__BODY_FACTS, outcome->facts);
        if (!outcome->reserved)
            send_untried(pass, index, NULL, "its group could not be reserved");
        end_host(pass, index, outcome);
    }
    pass->hosts_running -= running->members->len;
    g_ptr_array_remove(pass->running, running);
    advance(pass);
}

static void start_group(struct multinode_pass *pass, const GArray *members)
{
    struct running_group *running = arena_alloc(pass->arena, sizeof *running);
    *running = (struct running_group){
        pass, members, .hosts = arena_alloc(pass->arena, members->len * sizeof *running->hosts)};
    size_t most_gpus = 0;
    for (size_t rank = 0; rank < members->len; rank++) {
        running->hosts[rank].target = pass->fanout_hosts[member_at(members, rank)->index].target;
        most_gpus = MAX(most_gpus, member_at(members, rank)->gpus);
    }
    const Fb__Settings *asked = pass->options.request->settings;
    struct group_setup setup = {
        running->hosts,
        members->len,
        {pass->options.transport, pass->request, .timeout_ms = pass->options.timeout_ms},
        asked && asked->buffer_mib,
        pass->plan->partners,
        member_at(members, 0)->domain,
        most_gpus};
    running->group = group_start(
        pass->loop, &setup,
        &(struct group_observer){on_group_progress, on_group_record, on_group_done, running});
    g_ptr_array_add(pass->running, running);
    pass->hosts_running += members->len;
}

static void skip_group(struct multinode_pass *pass, const GArray *members)
{
    for (size_t rank = 0; rank < members->len; rank++) {
        const struct candidate *member = member_at(members, rank);
        struct group_outcome outcome = {HOST_CANCELLED, .reason = "cancelled before it began"};
        if (members->len == 1) {
            outcome = (struct group_outcome){HOST_DONE, .reason = ""};
            send_untried(pass, member->index, member->waiver, NULL);
        }
        end_host(pass, member->index, &outcome);
    }
}

static void advance(struct multinode_pass *pass)
{
    /* Groups that needed more connections than SSH may have would wait for each other. */
    size_t usual = pass->options.transport.ssh ? SSH_HOSTS_AT_ONCE : HOSTS_AT_ONCE_MAX;
    size_t most = pass->options.parallel ? pass->options.parallel : usual;
    for (; pass->begun < pass->groups->len; pass->begun++) {
        const GArray *members = pass->groups->pdata[pass->begun];
        if (members->len == 1 || pass->cancelled)
            skip_group(pass, members);
        else if (!pass->running->len || pass->hosts_running + members->len <= most)
            start_group(pass, members);
        else
            break;
    }
    if (pass->running->len)
        return;
    struct fanout_observer observer = pass->observer;
    g_ptr_array_unref(pass->groups);
    g_ptr_array_unref(pass->running);
    arena_destroy(pass->arena);
    observer.on_done(observer.context);
}

static void on_dialling(void *context, size_t index)
{
    const struct multinode_pass *pass = context;
    pass->observer.on_dialling(pass->observer.context, index);
}

static void on_survey_record(void *context, size_t index, const Fb__Record *record, GBytes *encoded)
{
    struct multinode_pass *pass = context;
    struct host *host = &pass->hosts[index];
    if (record->body_case != FB__RECORD__BODY_FACTS || host->surveyed)
        return;
    send_record(pass, index, FB__RECORD__BODY_FACTS, record->facts);
    g_autoptr(Arena) scratch = arena_create();
    const Fb__Label *label =
        labels_find(target_entry(scratch, pass->fanout_hosts[index].target), pass->plan->group_by);
    bool network = test_scope_of(catalogue_find(pass->request->tests[0])) == SCOPE_NETWORK;
    host->candidate =
        grouping_read(pass->arena, record->facts, network, label ? label->value : NULL);
    host->candidate.index = index;
    host->candidate.switch_name = network ? target_switch(pass->fanout_hosts[index].target) : NULL;
    host->surveyed = true;
}

static void on_survey_outcome(void *context, size_t index, const struct fanout_outcome *outcome)
{
    struct multinode_pass *pass = context;
    struct host *host = &pass->hosts[index];
    host->agent_version = arena_strdup(pass->arena, outcome->agent_version);
    if (outcome->state == HOST_DONE && host->surveyed)
        return;
    host->surveyed = false;
    bool no_facts = outcome->state == HOST_DONE;
    end_host(
        pass, index,
        &(struct group_outcome){no_facts ? HOST_ERROR : outcome->state,
                                .reason = no_facts ? "the agent sent no facts" : outcome->reason});
}

static void on_survey_done(void *context)
{
    struct multinode_pass *pass = context;
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct candidate));
    for (size_t i = 0; i < pass->count; i++)
        if (pass->hosts[i].surveyed)
            g_array_append_val(candidates, pass->hosts[i].candidate);
    pass->survey = NULL;
    pass->groups = grouping_form(candidates, pass->options.parallel);
    pass->running = g_ptr_array_new();
    advance(pass);
}

/* Every host must lay out its memory in the same way, so no agent's defaults may apply. */
static Fb__JobRequest *make_request(struct arena *arena, const Fb__JobRequest *given)
{
    Fb__JobRequest *request = message_copy(arena, &given->base);
    if (!request->settings)
        request->settings = message_new(arena, &fb__settings__descriptor);
    if (!request->settings->buffer_mib)
        request->settings->buffer_mib = REQUEST_BUFFER_DEFAULT_MIB;
    if (!request->settings->samples)
        request->settings->samples = REQUEST_SAMPLES_DEFAULT;
    request->stepped = true;
    request->soak_s = 0;
    return request;
}

struct multinode_pass *multinode_pass_start(uv_loop_t *loop, const struct fanout_host *hosts,
                                            size_t count, const struct fanout_options *options,
                                            const Fb__RunPlan *plan,
                                            const struct fanout_observer *observer,
                                            struct error *error)
{
    g_autoptr(Arena) arena = arena_create();
    struct multinode_pass *pass = arena_alloc(arena, sizeof *pass);
    *pass = (struct multinode_pass){
        loop,     arena, hosts,     arena_alloc(arena, count * sizeof(struct host)), count,
        *options, plan,  *observer, .request = make_request(arena, options->request)};
    pass->inspection = *pass->request;
    pass->inspection.kind = FB__JOB_REQUEST__KIND__INSPECT;
    pass->inspection.id = arena_printf(arena, "%s.0", options->request->id);
    struct fanout_options surveying = {options->transport, &pass->inspection,
                                       .timeout_ms = options->timeout_ms};
    struct fanout_observer survey_observer = {.on_dialling = on_dialling,
                                              .on_record = on_survey_record,
                                              .on_outcome = on_survey_outcome,
                                              .on_done = on_survey_done,
                                              .context = pass};
    pass->survey = fanout_start(loop, hosts, count, &surveying, &survey_observer, error);
    if (!pass->survey)
        return NULL;
    pass->arena = g_steal_pointer(&arena);
    return pass;
}

void multinode_pass_cancel(struct multinode_pass *pass)
{
    pass->cancelled = true;
    if (pass->survey)
        fanout_cancel(pass->survey);
    for (size_t i = 0; pass->running && i < pass->running->len; i++)
        group_cancel(((struct running_group *)pass->running->pdata[i])->group);
}
