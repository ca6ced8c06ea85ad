#include "run/fleet.h"

#include <string.h>

#include "analysis/judge.h"
#include "common/protocol.h"
#include "model/cell.h"
#include "model/hostrange.h"
#include "model/lineage.h"
#include "run/norms.h"

/* A run that some host of the fleet has been in. */
struct past_run {
    struct arena *arena;
    struct run_info info;
    GBytes *verdicts;            /* by its own criteria; empty while it is running */
    struct standards *standards; /* by the fleet's; NULL until it is some host's newest */
};

struct fleet {
    struct arena *arena;
    struct store *store;
    const struct criteria_choice *choice;
    GPtrArray *names;
    const atomic_bool *stop; /* may be NULL */
    Fb__Norms *norms;        /* NULL until a host is judged */
    GMutex mutex;            /* guards `runs`, since the census has two threads */
    GHashTable *runs;        /* an id to its struct past_run */
};

static void past_run_destroy(void *item)
{
    struct past_run *run = item;
    standards_destroy(run->standards);
    g_bytes_unref(run->verdicts);
    arena_destroy(run->arena);
}

static struct past_run *read_run(struct store *store, int64_t id, struct error *error)
{
    g_autoptr(Assessor) assessor = assessor_open(store, id, NULL, error);
    if (!assessor)
        return NULL;
    /* A running run would have to be judged anew each time, as its results keep changing. */
    GBytes *verdicts = assessor_run(assessor)->state == RUN_RUNNING
                           ? g_bytes_new(NULL, 0)
                           : assessor_verdicts(assessor, error);
    if (!verdicts)
        return NULL;
    struct arena *arena = arena_create();
    struct past_run *run = arena_alloc(arena, sizeof *run);
    *run = (struct past_run){arena, *assessor_run(assessor), verdicts, NULL};
    run->info.uuid = arena_strdup(arena, run->info.uuid);
    run->info.plan = message_copy(arena, &run->info.plan->base);
    return run;
}

static struct past_run *find_run(struct fleet *fleet, struct store *store, int64_t id,
                                 struct error *error)
{
    g_mutex_lock(&fleet->mutex);
    struct past_run *run = g_hash_table_lookup(fleet->runs, &id);
    if (!run && (run = read_run(store, id, error)))
        g_hash_table_insert(fleet->runs, &run->info.id, run);
    g_mutex_unlock(&fleet->mutex);
    return run;
}

/* The host's rows (struct host_row), oldest first, with their verdicts. */
static GArray *list_rows(struct fleet *fleet, struct store *store, struct arena *arena,
                         const char *name, struct error *error)
{
    g_autoptr(GArray) rows = store_list_host_runs(store, arena, name, error);
    for (size_t i = 0; rows && i < rows->len; i++) {
        struct host_row *row = &g_array_index(rows, struct host_row, i);
        const struct past_run *run = find_run(fleet, store, row->run_id, error);
        if (!run)
            return NULL;
        row->verdict = assessor_verdict_at(run->verdicts, row->position);
    }
    return g_steal_pointer(&rows);
}

GArray *fleet_list_rows(struct fleet *fleet, struct arena *arena, const char *name,
                        struct error *error)
{
    return list_rows(fleet, fleet->store, arena, name, error);
}

/* Of a row that list_rows gave. */
static const struct run_info *run_of(struct fleet *fleet, const struct host_row *row)
{
    g_mutex_lock(&fleet->mutex);
    const struct past_run *run = g_hash_table_lookup(fleet->runs, &row->run_id);
    g_mutex_unlock(&fleet->mutex);
    return &run->info;
}

bool fleet_may_have_failed(struct fleet *fleet, const struct host_row *row)
{
    return row->verdict == VERDICT_FAIL || run_of(fleet, row)->state == RUN_RUNNING;
}

/* Adds to `covered` the tests that the row's host was asked for, if it measured them, each with its
 * choice of GPUs. True when any was missing before, both for that choice and for every GPU. */
static bool cover(struct arena *arena, const Fb__JobRequest *request, const struct host_row *row,
                  GHashTable *covered)
{
    uint32_t chosen = request->n_gpus ? protocol_selected_gpus(request) : 0;
    bool adds = false;
    for (size_t i = 0; i < request->n_tests + (request->soak_s > 0); i++) {
        char *test = i < request->n_tests ? request->tests[i] : "soak";
        char *part = chosen ? arena_printf(arena, "%s %x", test, chosen) : test;
        adds |= !g_hash_table_contains(covered, test) && !g_hash_table_contains(covered, part);
        if (row->verdict != VERDICT_UNKNOWN && row->state == HOST_DONE)
            g_hash_table_add(covered, part);
    }
    return adds;
}

/* The rows (struct host_row *) that can matter, newest first. Loading every run of a long history
 * would be slow, but each run since a failure may be the one that closed it. */
static GPtrArray *choose_rows(struct fleet *fleet, struct store *store, GArray *rows,
                              struct error *error)
{
    g_autoptr(Arena) arena = arena_create();
    struct host_row *all = (struct host_row *)rows->data;
    bool real = false;
    size_t first_failure = rows->len;
    for (size_t i = rows->len; i-- > 0;) {
        real |= all[i].has_facts && all[i].source != SOURCE_SIMULATED;
        first_failure = fleet_may_have_failed(fleet, &all[i]) ? i : first_failure;
    }
    g_autoptr(GHashTable) covered = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) covered_by_own = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (size_t i = rows->len; i-- > 0;) {
        if (!all[i].has_facts || (real && all[i].source == SOURCE_SIMULATED))
            continue;
        const Fb__JobRequest *asked =
            store_read_asked(store, arena, run_of(fleet, &all[i]), &all[i], error);
        if (!asked)
            return NULL;
        bool adds = cover(arena, asked, &all[i], covered);
        /* A log does not stand for a run of our own, whose facts it needs. */
        if (all[i].source == SOURCE_MEASURED || !run_of(fleet, &all[i])->plan->imported_files)
            adds = cover(arena, asked, &all[i], covered_by_own);
        if (adds || i >= first_failure)
            g_ptr_array_add(chosen, &all[i]);
    }
    return g_steal_pointer(&chosen);
}

static bool was_broken_off(const GPtrArray *rows, int64_t run_id)
{
    for (size_t i = 0; i < rows->len; i++)
        if (((const struct host_row *)rows->pdata[i])->run_id == run_id)
            return ((const struct host_row *)rows->pdata[i])->state != HOST_DONE;
    return false;
}

/* A test that a broken-off run never reached, or never finished, is no result. */
static void drop_unreached(struct host_result *host, const GPtrArray *rows)
{
    for (size_t i = host->tests->len; i-- > 0;) {
        const struct host_test *test = &g_array_index(host->tests, struct host_test, i);
        if (test->result->status == FB__TEST_RESULT__STATUS__SKIPPED &&
            (!*test->result->tool || was_broken_off(rows, test->run_id)))
            g_array_remove_index(host->tests, i);
    }
}

static struct host_result *merge_rows(struct fleet *fleet, struct store *store,
                                      const GPtrArray *chosen, struct error *error)
{
    g_auto(Lineage) lineage = {0};
    bool done = false;
    for (size_t i = chosen->len; i-- > 0;) {
        const struct host_row *row = chosen->pdata[i];
        struct host_result *newer = store_read_host(store, run_of(fleet, row), row, error);
        if (!newer)
            return NULL;
        bool settled = run_of(fleet, row)->state == RUN_DONE && newer->state == HOST_DONE &&
                       !newer->second_pass_gap;
        lineage_add(&lineage, newer, row->verdict, settled ? MERGE_RUNS : MERGE_RUNS_UNCONFIRMED);
        done |= lineage.host->state == HOST_DONE;
    }
    struct host_result *host = g_steal_pointer(&lineage.host);
    if (host && done) {
        drop_unreached(host, chosen);
        host->state = HOST_DONE;
        host->reason = "";
    }
    if (host) {
        host->end = NULL; /* it describes one job */
        host->hides_older = lineage.displaced != NULL;
    }
    return host;
}

/* Not judged. `without` may be NULL. */
static struct host_result *assemble(struct fleet *fleet, struct store *store, const char *name,
                                    GHashTable *without, struct error *error)
{
    if (fleet->stop && atomic_load(fleet->stop)) {
        error_set(error, STATUS_FAILED, "judging was stopped");
        return NULL;
    }
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GArray) rows = list_rows(fleet, store, arena, name, error);
    if (!rows)
        return NULL;
    for (size_t i = rows->len; without && i-- > 0;)
        if (g_hash_table_contains(without, &g_array_index(rows, struct host_row, i).run_id))
            g_array_remove_index(rows, i);
    if (rows->len == 0) {
        struct host_result *host = host_result_create(name);
        host->reason = "it has been in no run";
        return host;
    }
    g_autoptr(GPtrArray) chosen = choose_rows(fleet, store, rows, error);
    if (!chosen)
        return NULL;
    if (chosen->len == 0)
        g_ptr_array_add(chosen, &g_array_index(rows, struct host_row, rows->len - 1));
    return merge_rows(fleet, store, chosen, error);
}

static struct host_result *load_member(void *context, struct store *store, size_t index,
                                       struct error *error)
{
    struct fleet *fleet = context;
    return assemble(fleet, store, fleet->names->pdata[index], NULL, error);
}

static bool find_norms(struct fleet *fleet, struct error *error)
{
    g_autoptr(GArray) ids = store_list_runs(fleet->store, error);
    if (!ids)
        return false;
    const char *label = fleet->choice ? fleet->choice->cohort_by : NULL;
    g_autoptr(GChecksum) inputs = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < ids->len; i++) {
        g_autoptr(Arena) arena = arena_create();
        struct run_info run;
        if (!store_read_run(fleet->store, arena, g_array_index(ids, int64_t, i), &run, error))
            return false;
        const int64_t numbers[] = {run.id, run.revision, run.state};
        g_checksum_update(inputs, (const guchar *)numbers, sizeof numbers);
        if (!label)
            label =
                run.plan->criteria ? arena_strdup(fleet->arena, run.plan->criteria->cohort_by) : "";
    }
    for (size_t i = 0; i < fleet->names->len; i++)
        g_checksum_update(inputs, fleet->names->pdata[i],
                          (gssize)strlen(fleet->names->pdata[i]) + 1);
    const struct population hosts = {fleet->names->len, load_member, fleet, 0, inputs};
    fleet->norms = norms_find(fleet->store, &hosts, label ? label : "", true, error);
    return fleet->norms != NULL;
}

struct fleet *fleet_open(struct store *store, GPtrArray *names,
                         const struct criteria_choice *choice, struct error *error)
{
    struct arena *arena = arena_create();
    g_autoptr(Fleet) fleet = arena_alloc(arena, sizeof *fleet);
    *fleet = (struct fleet){
        arena, store, choice, names ? g_ptr_array_new() : store_list_names(store, arena, error),
        .runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, past_run_destroy)};
    g_mutex_init(&fleet->mutex);
    if (names)
        g_ptr_array_extend(fleet->names, names, NULL, NULL);
    return fleet->names && criteria_choose(store, arena, NULL, choice, error)
               ? g_steal_pointer(&fleet)
               : NULL;
}

void fleet_close(struct fleet *fleet)
{
    if (!fleet)
        return;
    g_hash_table_unref(fleet->runs);
    g_mutex_clear(&fleet->mutex);
    g_clear_pointer(&fleet->norms, norms_destroy);
    g_clear_pointer(&fleet->names, g_ptr_array_unref);
    arena_destroy(fleet->arena);
}

const GPtrArray *fleet_names(const struct fleet *fleet)
{
    return fleet->names;
}

void fleet_stop_on(struct fleet *fleet, const atomic_bool *stop)
{
    fleet->stop = stop;
}

GBytes *fleet_save_norms(struct fleet *fleet, struct error *error)
{
    return fleet->norms || find_norms(fleet, error) ? message_encode(&fleet->norms->base) : NULL;
}

void fleet_restore_norms(struct fleet *fleet, GBytes *norms)
{
    g_clear_pointer(&fleet->norms, norms_destroy);
    fleet->norms = norms_decode(norms);
}

static const struct standards *find_standards(struct fleet *fleet, int64_t run_id,
                                              struct error *error)
{
    struct past_run *run = find_run(fleet, fleet->store, run_id, error);
    if (run && !run->standards) {
        Fb__RunPlan *plan = run->info.plan;
        plan->criteria =
            criteria_choose(fleet->store, run->arena, plan->criteria, fleet->choice, error);
        run->standards = plan->criteria ? standards_load(fleet->store, plan, error) : NULL;
    }
    return run ? run->standards : NULL;
}

struct host_result *fleet_judge_row(struct fleet *fleet, const struct host_row *row,
                                    struct error *error)
{
    const struct standards *standards =
        fleet->norms || find_norms(fleet, error) ? find_standards(fleet, row->run_id, error) : NULL;
    g_autoptr(HostResult) host =
        standards ? store_read_host(fleet->store, run_of(fleet, row), row, error) : NULL;
    return host && standards_judge(standards, fleet->store, fleet->norms, host, error)
               ? g_steal_pointer(&host)
               : NULL;
}

struct host_result *fleet_judge(struct fleet *fleet, const char *name, struct error *error)
{
    return fleet_judge_without(fleet, name, NULL, error);
}

struct host_result *fleet_judge_without(struct fleet *fleet, const char *name, GHashTable *run_ids,
                                        struct error *error)
{
    if (!fleet->norms && !find_norms(fleet, error))
        return NULL;
    g_autoptr(HostResult) host = assemble(fleet, fleet->store, name, run_ids, error);
    if (!host)
        return NULL;
    if (host->run_id == 0) {
        judge_host(host, NULL);
        return g_steal_pointer(&host);
    }
    const struct standards *standards = find_standards(fleet, host->run_id, error);
    return standards && standards_judge(standards, fleet->store, fleet->norms, host, error)
               ? g_steal_pointer(&host)
               : NULL;
}

bool fleet_review(struct fleet *fleet, GPtrArray *names, const struct report_options *options,
                  struct tally *tally, struct error *error)
{
    g_ptr_array_sort(names, hostrange_compare_pointers);
    g_autoptr(Report) report = report_create(options, NULL, names->len);
    for (size_t i = 0; i < names->len; i++) {
        g_autoptr(HostResult) host = fleet_judge(fleet, names->pdata[i], error);
        if (!host)
            return false;
        report_add(report, host);
    }
    report_finish(report, tally);
    return true;
}
