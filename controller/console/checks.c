#include "console/checks.h"

#include <inttypes.h>

#include "report/text.h"

struct check {
    struct checks *checks;
    int64_t id; /* 0 until it is stored; the mutex guards it */
    struct store *store;
    struct agenda *agenda;
    struct run *run;
};

struct checks {
    uv_loop_t *loop;
    const struct scope *scope;
    struct standing *standing;
    GMutex mutex; /* guards the list */
    GPtrArray *list;
    bool closing;

    /* A full disk fails them all alike, so the latest few are enough. */
    struct {
        int64_t id;
        struct error error;
    } problems[CHECKS_MAX];
};

struct checks *checks_create(uv_loop_t *loop, const struct scope *scope, struct standing *standing)
{
    struct checks *checks = g_new(struct checks, 1);
    *checks = (struct checks){loop, scope, standing, .list = g_ptr_array_new()};
    g_mutex_init(&checks->mutex);
    return checks;
}

void checks_cancel_all(struct checks *checks)
{
    checks->closing = true;
    g_mutex_lock(&checks->mutex);
    for (size_t i = 0; i < checks->list->len; i++) {
        const struct check *check = checks->list->pdata[i];
        if (check->run)
            run_cancel(check->run);
    }
    g_mutex_unlock(&checks->mutex);
}

void checks_destroy(struct checks *checks)
{
    g_ptr_array_unref(checks->list);
    g_mutex_clear(&checks->mutex);
    g_free(checks);
}

static void check_destroy(struct check *check)
{
    struct checks *checks = check->checks;
    store_close(check->store);
    g_mutex_lock(&checks->mutex);
    g_ptr_array_remove(checks->list, check);
    g_mutex_unlock(&checks->mutex);
    agenda_destroy(check->agenda);
    g_free(check);
}

struct check *checks_prepare(struct checks *checks, const Fb__RunPlan *plan, GPtrArray *targets,
                             int64_t *id, struct error *error)
{
    struct check *check = g_new(struct check, 1);
    *check = (struct check){checks, .agenda = agenda_create(plan, targets)};
    struct run_info *info = &check->agenda->run;
    g_mutex_lock(&checks->mutex);
    bool room = checks->list->len < CHECKS_MAX;
    if (room)
        g_ptr_array_add(checks->list, check);
    g_mutex_unlock(&checks->mutex);
    if (!room)
        error_set(error, STATUS_BUSY, "%d checks are running; wait for one to end, or cancel one",
                  CHECKS_MAX);
    if (!room || !(check->store = store_open(checks->scope->home, true, error)) ||
        !store_create_run(check->store, info->uuid, info->plan, targets, g_get_real_time() / 1000,
                          &info->id, error)) {
        check_destroy(check);
        return NULL;
    }
    g_mutex_lock(&checks->mutex);
    *id = check->id = info->id;
    g_mutex_unlock(&checks->mutex);
    return check;
}

static void on_done(void *context, enum run_state state, const struct error *error)
{
    struct check *check = context;
    struct checks *checks = check->checks;
    if (error->status == STATUS_OK) {
        text_line(stderr, "Run %" PRId64 " is %s.", check->id, run_state_name(state));
    } else {
        text_line(stderr, "fleetbw: run %" PRId64 " failed: %s", check->id, error->message);
        checks->problems[check->id % CHECKS_MAX].id = check->id;
        checks->problems[check->id % CHECKS_MAX].error = *error;
    }
    check_destroy(check);
    standing_nudge(checks->standing);
}

bool check_launch(struct check *check, struct error *error)
{
    struct checks *checks = check->checks;
    const struct run_setup setup = {check->agenda, check->store, .tls_dir = checks->scope->tls_dir};
    check->run = run_start(checks->loop, &setup,
                           &(struct run_observer){.on_done = on_done, .context = check}, error);
    if (!check->run) {
        store_delete_run(check->store, check->id, &(struct error){0});
        check_destroy(check);
        return false;
    }
    const struct run_info *info = &check->agenda->run;
    size_t hosts = check->agenda->hosts->len;
    g_autofree char *work = text_of_plan(info->plan);
    text_line(stderr, "Run %" PRId64 ": %s on %zu host%s, by %s.", info->id, work, hosts,
              text_plural(hosts), info->plan->started_by);
    if (checks->closing)
        run_cancel(check->run);
    return true;
}

/* Only the loop may use what it finds, as only the loop ends a stored check. */
static struct check *find(struct checks *checks, int64_t id)
{
    struct check *found = NULL;
    g_mutex_lock(&checks->mutex);
    for (size_t i = 0; i < checks->list->len; i++)
        if (((struct check *)checks->list->pdata[i])->id == id)
            found = checks->list->pdata[i];
    g_mutex_unlock(&checks->mutex);
    return found;
}

bool checks_have(struct checks *checks, int64_t id)
{
    return find(checks, id);
}

struct run *checks_find(struct checks *checks, int64_t id)
{
    const struct check *check = find(checks, id);
    return check ? check->run : NULL;
}

const char *checks_problem(const struct checks *checks, int64_t id)
{
    return checks->problems[id % CHECKS_MAX].id == id
               ? checks->problems[id % CHECKS_MAX].error.message
               : NULL;
}
