#include "run/retention.h"

GHashTable *retention_new_set(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

void retention_add(GHashTable *set, int64_t id)
{
    g_hash_table_add(set, g_memdup2(&id, sizeof id));
}

static int64_t oldest_fault_ms(const struct host_result *host)
{
    int64_t oldest_ms = host->measured_ms;
    for (size_t f = 0; f < host->findings->len; f++) {
        const struct finding *finding = &g_array_index(host->findings, struct finding, f);
        for (size_t i = 0; finding->severity == VERDICT_FAIL && i < finding->n_cells; i++)
            oldest_ms =
                MIN(oldest_ms, host_result_test(host, finding->cells[i].test->name)->measured_ms);
    }
    return oldest_ms;
}

static bool add_open_failures(struct fleet *fleet, const char *name, GHashTable *ids,
                              struct error *error)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GArray) rows = fleet_list_rows(fleet, arena, name, error);
    if (!rows)
        return false;
    g_autoptr(HostResult) host = NULL;
    for (size_t i = 0; i < rows->len; i++) {
        const struct host_row *row = &g_array_index(rows, struct host_row, i);
        if (!fleet_may_have_failed(fleet, row))
            continue;
        if (!host && !(host = fleet_judge(fleet, name, error)))
            return false;
        if (host->hides_older ||
            (host->verdict == VERDICT_FAIL && row->measured_ms >= oldest_fault_ms(host)))
            retention_add(ids, row->run_id);
    }
    return true;
}

GHashTable *retention_open_failures(struct fleet *fleet, struct error *error)
{
    g_autoptr(GHashTable) ids = retention_new_set();
    const GPtrArray *names = fleet_names(fleet);
    for (size_t i = 0; i < names->len; i++)
        if (!add_open_failures(fleet, names->pdata[i], ids, error))
            return NULL;
    return g_steal_pointer(&ids);
}

static const struct finding *find_failure(const struct host_result *host, const char *id)
{
    for (size_t i = 0; i < host->findings->len; i++) {
        const struct finding *finding = &g_array_index(host->findings, struct finding, i);
        if (finding->severity == VERDICT_FAIL && g_str_equal(finding->id, id))
            return finding;
    }
    return NULL;
}

/* Whether `host` has a failure that `other` lacks, or has in fewer cells. */
static bool fails_beyond(const struct host_result *host, const struct host_result *other)
{
    for (size_t i = 0; i < host->findings->len; i++) {
        const struct finding *finding = &g_array_index(host->findings, struct finding, i);
        const struct finding *same = find_failure(other, finding->id);
        if (finding->severity == VERDICT_FAIL && (!same || same->n_cells < finding->n_cells))
            return true;
    }
    return false;
}

enum change {
    CHANGE_NONE,
    CHANGE_ERASES,
    CHANGE_REOPENS
};

/* What deleting `doomed` would do to the failures that the host has `now`. */
static bool foresee(struct fleet *fleet, const struct host_result *now, GHashTable *doomed,
                    enum change *change, struct error *error)
{
    g_autoptr(HostResult) then = fleet_judge_without(fleet, now->name, doomed, error);
    if (then)
        *change = fails_beyond(now, then)   ? CHANGE_ERASES
                  : fails_beyond(then, now) ? CHANGE_REOPENS
                                            : CHANGE_NONE;
    return then != NULL;
}

/* The host's doomed runs (int64_t), oldest first. */
static GArray *list_doomed(struct fleet *fleet, const char *name, GHashTable *doomed,
                           struct error *error)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GArray) rows = fleet_list_rows(fleet, arena, name, error);
    if (!rows)
        return NULL;
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (size_t i = 0; i < rows->len; i++)
        if (g_hash_table_contains(doomed, &g_array_index(rows, struct host_row, i).run_id))
            g_array_append_val(ids, g_array_index(rows, struct host_row, i).run_id);
    return ids;
}

/* Spares the newest runs until nothing would change, and then each of those only if it matters. */
static bool spare_for_host(struct fleet *fleet, const char *name, GHashTable *doomed,
                           GHashTable *failing, struct error *error)
{
    g_autoptr(GArray) ids = list_doomed(fleet, name, doomed, error);
    if (!ids || ids->len == 0)
        return ids != NULL;
    g_autoptr(HostResult) now = fleet_judge(fleet, name, error);
    enum change change = CHANGE_NONE;
    bool ok = now && foresee(fleet, now, doomed, &change, error);
    size_t i = ids->len;
    while (ok && change != CHANGE_NONE && i > 0) {
        g_hash_table_remove(doomed, &g_array_index(ids, int64_t, --i));
        ok = foresee(fleet, now, doomed, &change, error);
    }
    for (; ok && i < ids->len; i++) {
        int64_t id = g_array_index(ids, int64_t, i);
        retention_add(doomed, id);
        ok = foresee(fleet, now, doomed, &change, error);
        if (change != CHANGE_NONE)
            g_hash_table_remove(doomed, &id);
        if (change == CHANGE_ERASES)
            retention_add(failing, id);
    }
    return ok;
}

bool retention_spare(struct fleet *fleet, GHashTable *doomed, GHashTable *failing,
                     struct error *error)
{
    const GPtrArray *names = fleet_names(fleet);
    /* A run that is spared for one host may hold a failure of another. */
    for (unsigned before = 0; before != g_hash_table_size(doomed);) {
        before = g_hash_table_size(doomed);
        for (size_t i = 0; i < names->len; i++)
            if (!spare_for_host(fleet, names->pdata[i], doomed, failing, error))
                return false;
    }
    return true;
}
