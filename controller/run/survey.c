#include "run/survey.h"

#include <string.h>

#include "base/message.h"
#include "base/timestamp.h"
#include "fanout/fanout.h"
#include "net/protocol.h"
#include "net/tls_certificate.h"
#include "run/transport.h"

enum {
    EXPIRY_WARNING_S = 30 * 24 * 3600,
    TEXT_MAX_BYTES = 256
};

struct survey_state {
    struct arena *arena;
    struct survey *survey;
    uint32_t revocations; /* in this controller's list */
};

static const char *keep(struct arena *arena, const char *text)
{
    if (!text)
        return NULL;
    g_autofree char *cut = g_utf8_make_valid(text, MIN(strlen(text), TEXT_MAX_BYTES));
    return arena_strdup(arena, cut);
}

static void on_record(void *context, size_t index, const Fb__Record *record, GBytes *encoded)
{
    const struct survey_state *state = context;
    struct arena *arena = state->arena;
    struct survey_host *host = &state->survey->hosts[index];
    if (record->body_case != FB__RECORD__BODY_FACTS || host->gpus)
        return;
    const Fb__HostFacts *facts = record->facts;
    host->driver_version = keep(arena, facts->driver_version);
    host->simulated = keep(arena, facts->simulated);
    host->gpu_count = facts->n_gpus;
    host->gpus = arena_alloc(arena, facts->n_gpus * sizeof *host->gpus);
    for (size_t i = 0; i < facts->n_gpus; i++) {
        const Fb__Gpu *gpu = facts->gpus[i];
        host->gpus[i] = (struct survey_gpu){keep(arena, gpu->name ? gpu->name : "unknown GPU"),
                                            keep(arena, gpu->busy), keep(arena, gpu->lost)};
    }
}

/* Returns what is using the host, or NULL if it is idle. */
static const char *describe_use(struct arena *arena, const struct survey_host *host)
{
    if (host->holder) {
        g_autofree char *holder = protocol_describe_holder(host->holder);
        return arena_strdup(arena, holder);
    }
    size_t first = 0, count = 0;
    for (size_t i = 0; i < host->gpu_count; i++)
        if (host->gpus[i].busy && count++ == 0)
            first = i;
    if (count == 0)
        return NULL;
    return arena_printf(arena, "%zu of %zu GPUs in use: gpu%zu is %s", count, host->gpu_count,
                        first, host->gpus[first].busy);
}

static const char *warn_of_expiry(struct arena *arena, const char *whose, int64_t expires,
                                  const char *remedy)
{
    if (expires == 0 || expires - time(NULL) > EXPIRY_WARNING_S)
        return NULL;
    return arena_printf(arena, "%s certificate expire%s on %.10s; renew it with `fleetbw pki %s`",
                        whose, expires < time(NULL) ? "d" : "s", timestamp_of(expires).text,
                        remedy);
}

static void add_warnings(const struct survey_state *state, const Fb__Hello *hello,
                         struct survey_host *host)
{
    const char **next = host->warnings;
    *next = warn_of_expiry(state->arena, "the agent's", host->certificate_expires, "issue");
    next += *next != NULL;
    if (hello->revocations < state->revocations)
        *next = "the agent's revocation list is out of date; copy this "
                "controller's " TLS_REVOCATIONS_FILE " to its --tls-dir";
}

static void on_outcome(void *context, size_t index, const struct fanout_outcome *outcome)
{
    const struct survey_state *state = context;
    struct arena *arena = state->arena;
    struct survey_host *host = &state->survey->hosts[index];
    host->state = outcome->state;
    host->reason = arena_strdup(arena, outcome->reason);
    host->agent_version = keep(arena, outcome->agent_version);
    host->certificate_expires = outcome->certificate_expires;
    if (!outcome->hello)
        return;
    if (outcome->hello->holder)
        host->holder = message_copy(arena, &outcome->hello->holder->base);
    add_warnings(state, outcome->hello, host);
    const char *use =
        host->state == HOST_DONE || host->state == HOST_BUSY ? describe_use(arena, host) : NULL;
    if (use) {
        host->state = HOST_BUSY;
        host->reason = use;
    }
}

static void on_done(void *context)
{
}

static bool ask(struct survey_state *state, const struct fanout_host *hosts,
                struct fanout_options options, struct error *error)
{
    g_autofree char *id = g_uuid_string_random();
    Fb__JobRequest request = FB__JOB_REQUEST__INIT;
    request.id = id;
    request.kind = FB__JOB_REQUEST__KIND__SURVEY;
    options.request = &request;
    const struct fanout_observer observer = {
        .on_record = on_record, .on_outcome = on_outcome, .on_done = on_done, .context = state};
    uv_loop_t loop;
    int status = uv_loop_init(&loop);
    if (status < 0)
        return error_set(error, STATUS_FAILED, "cannot start: %s", uv_strerror(status));
    bool started = fanout_start(&loop, hosts, state->survey->count, &options, &observer, error);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return started;
}

static bool read_own_credentials(struct survey_state *state, const struct agent_access *access,
                                 struct error *error)
{
    g_autoptr(TlsCredentials) own =
        tls_credentials_for_dialling(access->tls_dir, access->tls_last_good, error);
    if (!own)
        return false;
    state->revocations = tls_credentials_revocations(own);
    state->survey->warning =
        warn_of_expiry(state->arena, "this controller's",
                       tls_certificate_expires(tls_credentials_certificate(own)), "renew");
    return true;
}

struct survey *survey_take(struct arena *arena, const GPtrArray *targets,
                           const struct agent_access *access, const Fb__RunPlan *plan,
                           uint64_t timeout_ms, struct error *error)
{
    struct survey *survey = arena_alloc(arena, sizeof *survey);
    struct survey_state state = {arena, .survey = survey};
    if (!plan->ssh && !read_own_credentials(&state, access, error))
        return NULL;
    survey->count = targets->len;
    survey->hosts = arena_alloc(arena, targets->len * sizeof *survey->hosts);
    g_autofree struct fanout_host *hosts = g_new0(struct fanout_host, targets->len);
    for (size_t i = 0; i < targets->len; i++) {
        hosts[i].target = targets->pdata[i];
        survey->hosts[i].name = arena_strdup(arena, hosts[i].target->name);
    }
    struct fanout_options options = {transport_choose(arena, access, plan),
                                     .timeout_ms = timeout_ms};
    bool asked = ask(&state, hosts, options, error);
    transport_fini(&options.transport);
    return asked ? survey : NULL;
}
