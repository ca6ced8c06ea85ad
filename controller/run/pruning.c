#include "run/pruning.h"

#include <inttypes.h>

#include "model/labels.h"
#include "run/naming.h"
#include "run/retention.h"
#include "store/store.h"

static void note(GArray *fates, int64_t run_id, enum fate fate)
{
    const struct pruned pruned = {run_id, fate};
    g_array_append_val(fates, pruned);
}

/* Every name is checked, and every run claimed, before any is deleted. */
static bool choose_named(struct store *store, const struct pruning *pruning, GArray *doomed,
                         struct error *error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (char **name = pruning->named; *name; name++) {
        g_autoptr(Arena) arena = arena_create();
        struct run_info run;
        int64_t id = 0;
        if (!naming_find_run(store, *name, &id, error))
            return false;
        /* A damaged run can be deleted. */
        if (!store_read_run(store, arena, id, &run, error) && error->status == STATUS_INVALID)
            return false;
        if (!store_claim_run(store, id, error))
            return false;
        if (g_hash_table_add(seen, GSIZE_TO_POINTER(id)))
            g_array_append_val(doomed, id);
    }
    return true;
}

static bool choose_by_rule(struct store *store, struct fleet *fleet, const struct pruning *pruning,
                           GArray *doomed, GArray *fates, struct error *error)
{
    g_autoptr(GArray) ids = store_list_runs(store, error);
    g_autoptr(GHashTable) open_failures = ids ? retention_open_failures(fleet, error) : NULL;
    if (!open_failures)
        return false;
    int64_t cutoff_ms = g_get_real_time() / 1000 - pruning->older_than_s * INT64_C(1000);
    for (size_t i = 0, matching = 0; i < ids->len; i++) {
        g_autoptr(Arena) arena = arena_create();
        struct run_info run;
        if (!store_read_run(store, arena, g_array_index(ids, int64_t, i), &run, error))
            return false;
        if (!labels_include(run.plan, &pruning->wanted) ||
            (pruning->keep != PRUNING_NO_RULE && matching++ < pruning->keep) ||
            (pruning->older_than_s != PRUNING_NO_RULE && run.started_ms > cutoff_ms))
            continue;
        if (run.state == RUN_RUNNING || !store_claim_run(store, run.id, error))
            note(fates, run.id, FATE_RUNNING);
        else if (g_hash_table_contains(open_failures, &run.id))
            note(fates, run.id, FATE_FAILING);
        else
            g_array_append_val(doomed, run.id);
    }
    return true;
}

/* It looks once the runs are claimed, so that no baseline can be saved in between. */
static bool spare_baselines(struct store *store, const struct pruning *pruning, GArray *doomed,
                            GArray *fates, struct error *error)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GArray) baselines = store_list_baselines(store, arena, error);
    for (size_t b = 0; baselines && b < baselines->len; b++) {
        const struct baseline *baseline = &g_array_index(baselines, struct baseline, b);
        for (size_t i = doomed->len; i-- > 0;) {
            if (g_array_index(doomed, int64_t, i) != baseline->run_id)
                continue;
            if (pruning->named[0])
                return error_set(error, STATUS_INVALID,
                                 "run %" PRId64 " is baseline '%s'; delete that first, with "
                                 "'fleetbw baseline delete'",
                                 baseline->run_id, baseline->name);
            g_array_remove_index(doomed, i);
            note(fates, baseline->run_id, FATE_BASELINE);
        }
    }
    return baselines != NULL;
}

static bool spare_verdicts(struct fleet *fleet, GArray *doomed, GArray *fates, struct error *error)
{
    g_autoptr(GHashTable) ids = retention_new_set();
    g_autoptr(GHashTable) failing = retention_new_set();
    for (size_t i = 0; i < doomed->len; i++)
        retention_add(ids, g_array_index(doomed, int64_t, i));
    if (!retention_spare(fleet, ids, failing, error))
        return false;
    for (size_t i = doomed->len; i-- > 0;) {
        int64_t id = g_array_index(doomed, int64_t, i);
        if (g_hash_table_contains(ids, &id))
            continue;
        note(fates, id, g_hash_table_contains(failing, &id) ? FATE_FAILING : FATE_CLOSING);
        g_array_remove_index(doomed, i);
    }
    return true;
}

static bool choose(struct store *store, const struct pruning *pruning, GArray *doomed,
                   GArray *fates, struct error *error)
{
    if (pruning->named[0])
        return choose_named(store, pruning, doomed, error) &&
               spare_baselines(store, pruning, doomed, fates, error);
    g_autoptr(Fleet) fleet = fleet_open(store, NULL, NULL, error);
    return fleet && choose_by_rule(store, fleet, pruning, doomed, fates, error) &&
           spare_baselines(store, pruning, doomed, fates, error) &&
           spare_verdicts(fleet, doomed, fates, error);
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

GArray *pruning_apply(struct store *store, const struct pruning *pruning, struct error *error)
{
    g_autoptr(GArray) doomed = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GArray) fates = g_array_new(FALSE, FALSE, sizeof(struct pruned));
    if (!choose(store, pruning, doomed, fates, error))
        return NULL;
    /* Oldest first: a failure must not outlast the run that closed it. */
    g_array_sort(doomed, compare_ids);
    for (size_t i = 0; i < doomed->len; i++) {
        int64_t id = g_array_index(doomed, int64_t, i);
        if (!pruning->dry_run && !store_delete_run(store, id, error))
            return NULL;
        note(fates, id, FATE_DELETED);
    }
    if (!pruning->dry_run && doomed->len && !store_shrink(store, error))
        return NULL;
    return g_steal_pointer(&fates);
}

bool pruning_clear(struct store *store, struct error *error)
{
    g_autoptr(GArray) ids = store_list_runs(store, error);
    for (size_t i = 0; ids && i < ids->len; i++) {
        int64_t id = g_array_index(ids, int64_t, i);
        if (store_claim_run(store, id, error) && !store_delete_run(store, id, error))
            return false;
    }
    return ids != NULL;
}
