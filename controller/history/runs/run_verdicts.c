#include "history/runs/run_verdicts.h"

#include "history/parallel_for.h"
#include "history/runs/cohort_cache.h"
#include "history/runs/group_cache.h"
#include "store/database.h"
#include "store/unrecorded.h"

enum {
    BATCH_HOSTS = 128
};

struct run_verdicts {
    struct arena *arena;
    struct store *store;
    struct run_info run;
    bool as_stored; /* the criteria are the run's own */
    struct loaded_criteria *criteria;
    struct group_cache *groups;
    GChecksum *results; /* a hash of what the hosts' results depend on */
    GChecksum *inputs;  /* as `results`, plus the criteria */

    /* Each is NULL until it is needed. */
    GArray *rows;
    Fb__FleetStats *stats;
    GPtrArray *digests;   /* of GBytes, encoded */
    uint8_t *by_position; /* enum verdict; a forgotten host leaves its position unused */
    size_t positions;
};

struct run_verdicts *run_verdicts_open(struct store *store, int64_t run_id,
                                       const struct criteria_choice *choice, struct error *error)
{
    struct arena *arena = arena_create();
    g_autoptr(RunVerdicts) verdicts = arena_alloc(arena, sizeof *verdicts);
    verdicts->arena = arena;
    verdicts->store = store;
    verdicts->groups = group_cache_create();
    verdicts->as_stored = !choice || !criteria_given(choice);
    struct run_info *run = &verdicts->run;
    if (!store_read_run(store, arena, run_id, run, error) ||
        !(run->plan->criteria =
              criteria_choose(store, arena, run->plan->criteria, choice, error)) ||
        !(verdicts->criteria = loaded_criteria_load(store, run->plan, error)))
        return NULL;
    /* An offer's host has no past, whatever it is called. */
    loaded_criteria_use_history(verdicts->criteria, run->offer ? 0 : run_id);
    int64_t unrecorded = 0;
    if (!run->offer && !store_count_unrecorded(store, run_id, &unrecorded, error))
        return NULL;
    /* A run is judged just before it is marked as done, and marking it must not void the cache. */
    const int64_t numbers[] = {run->revision, run->state == RUN_RUNNING ? RUN_DONE : run->state,
                               unrecorded};
    verdicts->results = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(verdicts->results, (const guchar *)numbers, sizeof numbers);
    verdicts->inputs = g_checksum_copy(verdicts->results);
    loaded_criteria_describe(verdicts->criteria, verdicts->inputs);
    return g_steal_pointer(&verdicts);
}

void run_verdicts_close(struct run_verdicts *verdicts)
{
    if (!verdicts)
        return;
    g_clear_pointer(&verdicts->digests, g_ptr_array_unref);
    g_clear_pointer(&verdicts->stats, cohort_cache_free_stats);
    g_clear_pointer(&verdicts->rows, g_array_unref);
    g_clear_pointer(&verdicts->inputs, g_checksum_free);
    g_clear_pointer(&verdicts->results, g_checksum_free);
    group_cache_destroy(verdicts->groups);
    loaded_criteria_destroy(verdicts->criteria);
    arena_destroy(verdicts->arena);
}

const struct run_info *run_verdicts_run(const struct run_verdicts *verdicts)
{
    return &verdicts->run;
}

const GArray *run_verdicts_rows(struct run_verdicts *verdicts, struct error *error)
{
    if (verdicts->rows)
        return verdicts->rows;
    g_autoptr(GArray) rows =
        store_list_hosts(verdicts->store, verdicts->arena, verdicts->run.id, error);
    if (rows && rows->len != verdicts->run.hosts)
        error_set(error, STATUS_FAILED, "the run was pruned while it was being read");
    else
        verdicts->rows = g_steal_pointer(&rows);
    return verdicts->rows;
}

static struct host_result *load_host(void *context, struct store *store, size_t index,
                                     struct error *error)
{
    const struct run_verdicts *verdicts = context;
    return store_read_host(store, &verdicts->run,
                           &g_array_index(verdicts->rows, struct host_row, index), error);
}

bool run_verdicts_find_stats(struct run_verdicts *verdicts, struct error *error)
{
    const struct population hosts = {
        verdicts->run.hosts,
        load_host,
        verdicts,
        verdicts->run.id,
        verdicts->results,
        .own_run = verdicts->run.plan->imported_files ? NULL : &verdicts->run};
    const char *label = verdicts->run.plan->criteria->cohort_by;
    /* Listing a large run's hosts takes longer than judging one of them. */
    if (!verdicts->stats)
        verdicts->stats = cohort_cache_find(verdicts->store, &hosts, label);
    if (!verdicts->stats && run_verdicts_rows(verdicts, error))
        verdicts->stats =
            cohort_cache_load(verdicts->store, &hosts, label, verdicts->as_stored, error);
    return verdicts->stats != NULL;
}

static struct host_result *judge_row(const struct run_verdicts *verdicts, struct store *store,
                                     const struct host_row *row, struct error *error)
{
    g_autoptr(HostResult) host =
        group_cache_read_host(verdicts->groups, store, &verdicts->run, row, error);
    return host && loaded_criteria_judge(verdicts->criteria, store, verdicts->stats, host, error)
               ? g_steal_pointer(&host)
               : NULL;
}

struct host_result *run_verdicts_judge(struct run_verdicts *verdicts, const struct host_row *row,
                                       struct error *error)
{
    return run_verdicts_find_stats(verdicts, error)
               ? judge_row(verdicts, verdicts->store, row, error)
               : NULL;
}

static struct cache_key key_of(const struct run_verdicts *verdicts, enum cache_kind kind)
{
    return cohort_cache_key(verdicts->run.id, kind, verdicts->inputs);
}

const struct loaded_criteria *run_verdicts_criteria(const struct run_verdicts *verdicts)
{
    return verdicts->criteria;
}

int64_t run_verdicts_stamp(const struct run_verdicts *verdicts)
{
    return key_of(verdicts, CACHE_DIGESTS).inputs;
}

static void start_digests(struct run_verdicts *verdicts)
{
    size_t count = verdicts->run.hosts;
    g_clear_pointer(&verdicts->digests, g_ptr_array_unref);
    verdicts->digests = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_ptr_array_set_size(verdicts->digests, (int)count);
    verdicts->positions =
        count ? g_array_index(verdicts->rows, struct host_row, count - 1).position + 1 : 0;
    verdicts->by_position = arena_alloc(verdicts->arena, verdicts->positions);
}

static void add_digest(struct run_verdicts *verdicts, size_t index, const struct host_result *host)
{
    uint32_t position = g_array_index(verdicts->rows, struct host_row, index).position;
    verdicts->digests->pdata[index] = message_encode(&digest_host(host->arena, host)->base);
    verdicts->by_position[position] = host->verdict;
}

/* Caches the digests if they are complete, and otherwise drops them. Returns `complete`. */
static bool end_digests(struct run_verdicts *verdicts, bool complete)
{
    if (!complete) {
        g_clear_pointer(&verdicts->digests, g_ptr_array_unref);
        verdicts->by_position = NULL;
    } else if (verdicts->as_stored) {
        struct cache_key key = key_of(verdicts, CACHE_DIGESTS);
        store_write_cache(verdicts->store, &key, (GBytes **)verdicts->digests->pdata,
                          verdicts->digests->len);
        g_autoptr(GBytes) by_position =
            g_bytes_new_static(verdicts->by_position, verdicts->positions);
        key = key_of(verdicts, CACHE_VERDICTS);
        store_write_cache(verdicts->store, &key, &by_position, 1);
    }
    return complete;
}

static bool digest_row(void *context, struct store *store, size_t index, struct error *error)
{
    struct run_verdicts *verdicts = context;
    const struct host_row *row = &g_array_index(verdicts->rows, struct host_row, index);
    g_autoptr(HostResult) host = judge_row(verdicts, store, row, error);
    if (host)
        add_digest(verdicts, index, host);
    return host != NULL;
}

static bool judge_all(struct run_verdicts *verdicts, struct error *error)
{
    if (!run_verdicts_rows(verdicts, error) || !run_verdicts_find_stats(verdicts, error))
        return false;
    start_digests(verdicts);
    return end_digests(verdicts, parallel_for_work(verdicts->store, verdicts->run.hosts, digest_row,
                                                   verdicts, error));
}

struct batch {
    struct run_verdicts *verdicts;
    const struct host_row *rows; /* of all the batches */
    size_t first;
    bool makes_digests;
    struct host_result *hosts[BATCH_HOSTS];
};

/* The previous batch's hosts are replaced one at a time, so that their memory is used again and
 * does not go back to the kernel. */
static bool judge_into_batch(void *context, struct store *store, size_t index, struct error *error)
{
    struct batch *batch = context;
    size_t row = batch->first + index;
    host_result_destroy(batch->hosts[index]);
    batch->hosts[index] = judge_row(batch->verdicts, store, &batch->rows[row], error);
    if (batch->hosts[index] && batch->makes_digests)
        add_digest(batch->verdicts, row, batch->hosts[index]);
    return batch->hosts[index] != NULL;
}

bool run_verdicts_judge_in_batches(struct run_verdicts *verdicts, const GArray *rows,
                                   batch_visitor *visit, void *context, struct error *error)
{
    if (rows->len == 0)
        return true;
    if (!run_verdicts_find_stats(verdicts, error))
        return false;
    const struct cache_key key = key_of(verdicts, CACHE_VERDICTS);
    g_autoptr(GPtrArray) cached = store_read_cache(verdicts->store, &key);
    struct batch batch = {verdicts, (struct host_row *)rows->data,
                          .makes_digests = !cached && rows->len == verdicts->run.hosts};
    if (batch.makes_digests)
        start_digests(verdicts);
    bool ok = true;
    for (; ok && batch.first < rows->len; batch.first += BATCH_HOSTS) {
        size_t count = MIN(BATCH_HOSTS, rows->len - batch.first);
        ok = parallel_for_work(verdicts->store, count, judge_into_batch, &batch, error) &&
             visit(context, batch.rows + batch.first, batch.hosts, count, error);
    }
    for (size_t i = 0; i < BATCH_HOSTS; i++)
        host_result_destroy(batch.hosts[i]);
    return batch.makes_digests ? end_digests(verdicts, ok) : ok;
}

bool run_verdicts_visit(struct run_verdicts *verdicts, digest_visitor *visit, void *context,
                        struct error *error)
{
    const struct cache_key key = key_of(verdicts, CACHE_DIGESTS);
    if (!verdicts->digests)
        verdicts->digests = store_read_cache(verdicts->store, &key);
    if ((!verdicts->digests || verdicts->digests->len != verdicts->run.hosts) &&
        !judge_all(verdicts, error))
        return false;
    for (size_t i = 0; i < verdicts->digests->len; i++) {
        GBytes *bytes = verdicts->digests->pdata[i];
        Fb__HostDigest *digest =
            fb__host_digest__unpack(NULL, g_bytes_get_size(bytes), g_bytes_get_data(bytes, NULL));
        g_assert(digest); /* this release encoded it, and the cache has checksums */
        visit(context, i, digest);
        fb__host_digest__free_unpacked(digest, NULL);
    }
    return true;
}

GBytes *run_verdicts_all(struct run_verdicts *verdicts, struct error *error)
{
    const struct cache_key key = key_of(verdicts, CACHE_VERDICTS);
    g_autoptr(GPtrArray) cached = store_read_cache(verdicts->store, &key);
    if (cached)
        return g_bytes_ref(cached->pdata[0]);
    if (!verdicts->by_position && !judge_all(verdicts, error))
        return NULL;
    return g_bytes_new(verdicts->by_position, verdicts->positions);
}

enum verdict run_verdicts_verdict_at(GBytes *by_position, size_t position)
{
    const uint8_t *all = g_bytes_get_data(by_position, NULL);
    return position < g_bytes_get_size(by_position) ? all[position] : VERDICT_UNKNOWN;
}

struct host_result *run_verdicts_judge_one(struct store *store, const struct host_row *row,
                                           struct error *error)
{
    g_autoptr(RunVerdicts) verdicts = run_verdicts_open(store, row->run_id, NULL, error);
    return verdicts ? run_verdicts_judge(verdicts, row, error) : NULL;
}

bool run_verdicts_fill_rows(struct store *store, GArray *rows, struct error *error)
{
    struct host_row *all = (struct host_row *)rows->data;
    for (size_t i = 0; i < rows->len;) {
        int64_t run_id = all[i].run_id;
        g_autoptr(RunVerdicts) verdicts = run_verdicts_open(store, run_id, NULL, error);
        g_autoptr(GBytes) by_position = verdicts ? run_verdicts_all(verdicts, error) : NULL;
        if (!by_position)
            return false;
        for (; i < rows->len && all[i].run_id == run_id; i++)
            all[i].verdict = run_verdicts_verdict_at(by_position, all[i].position);
    }
    return true;
}

bool run_verdicts_tally(struct store *store, int64_t id, struct tally *tally, struct error *error)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GArray) rows = store_list_hosts(store, arena, id, error);
    if (!rows || !run_verdicts_fill_rows(store, rows, error))
        return false;
    *tally = (struct tally){.hosts = rows->len};
    for (size_t i = 0; i < rows->len; i++) {
        const struct host_row *row = &g_array_index(rows, struct host_row, i);
        tally->verdicts[row->verdict]++;
        tally->simulated += row->source == SOURCE_SIMULATED;
    }
    return true;
}
