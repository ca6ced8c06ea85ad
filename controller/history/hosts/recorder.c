#include "history/hosts/recorder.h"

#include <inttypes.h>

#include "diagnosis/causes/gpu_config.h"
#include "history/hosts/fleet_comparison.h"
#include "history/hosts/fleet_sample.h"
#include "history/hosts/host_past.h"
#include "history/hosts/host_record_io.h"
#include "history/runs/run_verdicts.h"
#include "import/import.h"
#include "model/gpu_match.h"
#include "model/simulated_identity.h"
#include "store/database.h"
#include "store/gpus.h"
#include "store/host_past.h"
#include "store/unrecorded.h"

enum {
    WARNINGS_MAX = 10
};

struct recording {
    struct store *store;
    const struct run_info *run;
    const struct loaded_criteria *criteria;
    int64_t newest_run, now_ms;
    GHashTable *changed_families;
    GPtrArray *warnings; /* may be NULL */
    size_t kept_apart;
};

/* Returns a text that changes when the host is first measured, or its driver or GPU settings
 * change. Its family's other hosts are then compared with the fleet again. */
static char *describe_cohort_settings(const struct host_record *record)
{
    const Fb__HostFacts *facts = record->figures->facts;
    GString *text = g_string_new(facts && facts->driver_version ? facts->driver_version : "");
    g_string_append_printf(text, " %d", record->summary->measured);
    for (size_t i = 0; facts && i < facts->n_gpus; i++)
        for (enum gpu_config_item trait = GPU_CONFIG_VBIOS; trait <= GPU_CONFIG_ECC; trait++)
            g_string_append_printf(text, " %s", gpu_config_value(facts->gpus[i], trait).text);
    return g_string_free(text, FALSE);
}

static bool has_same_gpus(const Fb__HostSummary *a, const Fb__HostSummary *b)
{
    bool same = a->n_gpu_uuids == b->n_gpu_uuids;
    for (size_t i = 0; same && i < a->n_gpu_uuids; i++)
        same = g_str_equal(a->gpu_uuids[i], b->gpu_uuids[i]);
    return same;
}

static bool read_gpu_records(struct store *store, const struct host_record *record,
                             const struct host_result *host, struct gpu_records *gpus,
                             struct error *error)
{
    const Fb__Gpu *gpu = NULL;
    for (int i = 0; i < GPUS_MAX && (gpu = host_result_gpu(host, i)); i++)
        if (gpu->uuid &&
            (!store_read_suspect(store, record->arena, gpu->uuid, &gpus->suspects[i], error) ||
             (!gpus->last_seen_in && !store_find_gpu_host(store, record->arena, gpu->uuid,
                                                          host->name, &gpus->last_seen_in, error))))
            return false;
    return true;
}

static bool save_figures(struct recording *recording, const struct host_record *record,
                         const struct host_result *host, bool changed, struct error *error)
{
    struct store *store = recording->store;
    const struct host_result latest = {.facts = record->figures->facts};
    g_autofree char *family = fleet_sample_family(&latest);
    if (changed && g_hash_table_add(recording->changed_families, g_strdup(family)) &&
        !store_note_family_changed(store, family, error))
        return false;
    enum comparison_due due = host->cohort_hosts < OBSERVATION_COHORT_HOSTS ? COMPARE_NOW
                              : host_faults_has_open_drift(&record->faults) ? COMPARE_ON_CHANGE
                                                                            : COMPARE_NEVER;
    return store_write_figures(store, host->name, record->figures, family, error) &&
           store_set_comparison(store, host->name, due, error);
}

static bool is_in_wrong_clique(const struct host_record *record)
{
    for (size_t i = 0; i < record->faults.all->len; i++) {
        const Fb__Fault *fault = record->faults.all->pdata[i];
        if (fault_is_open(fault) &&
            g_str_has_prefix(fault->finding->subject, FINDING_CLIQUE_PREFIX) &&
            fault->finding->source == EXPECTED_BY_COHORT)
            return true;
    }
    return false;
}

static bool save_past(const struct recording *recording, const struct host_record *record,
                      const struct host_result *host, struct error *error)
{
    if (record->figures->facts != host->facts || host->facts->imported ||
        is_in_wrong_clique(record))
        return true;
    struct store *store = recording->store;
    Fb__HostFigures *past =
        store_read_host_past(store, record->arena, host->name, INT64_MAX, INT64_MAX, error);
    return past && (!host_past_learn(record->arena, past, host) ||
                    store_write_host_past(store, host->name, past, recording->newest_run,
                                          host->measured_ms, error));
}

static void warn_kept_apart(struct recording *recording, const char *name)
{
    if (!recording->warnings || recording->kept_apart++ >= WARNINGS_MAX)
        return;
    g_ptr_array_add(
        recording->warnings,
        g_strdup_printf(
            "the file's %s is a different machine from the history's: they share no GPU. It "
            "is kept apart, as %s@%" PRId64
            ", and leaves the host's verdict and faults alone. If the host "
            "has been replaced, run 'fleetbw prune --host' on it and import again",
            name, name, recording->run->id));
}

/* The store dates a file at the time of its import if it has no date, or one in the future. An
 * export of a run that is stored here has already been counted, in that run's place. */
static bool is_misdated(const struct recording *recording, const struct host_result *host,
                        bool *misdated, struct error *error)
{
    *misdated = host->measured_ms >= recording->run->started_ms;
    return *misdated ||
           store_has_run_begun_at(recording->store, host->measured_ms, misdated, error);
}

/* Release 0.1.0 stored simulated hosts with the same UUIDs. This converts a record to the host's
 * own UUIDs, so that it still matches later runs. */
static void give_own_identity(struct host_record *record, const Fb__HostFacts *now)
{
    Fb__HostFacts *known = record->figures->facts;
    struct arena *arena = record->arena;
    const char *first = known->n_gpus ? known->gpus[0]->uuid : NULL;
    if (!first || !now ||
        gpu_match_uuid(now, simulated_identity_uuid(arena, record->name, first)) < 0)
        return;
    known->has_unseeded = known->unseeded = true;
    simulated_identity_apply(arena, record->name, known);
    for (size_t f = 0; f < record->faults.all->len; f++) {
        Fb__Fault *fault = record->faults.all->pdata[f];
        for (size_t i = 0; i < fault->n_slots; i++)
            if (*fault->slots[i]->uuid)
                fault->slots[i]->uuid =
                    simulated_identity_uuid(arena, record->name, fault->slots[i]->uuid);
        for (size_t i = 0; i < fault->n_machine_uuids; i++)
            fault->machine_uuids[i] =
                simulated_identity_uuid(arena, record->name, fault->machine_uuids[i]);
        g_ptr_array_add(record->faults.changed, fault);
    }
}

static bool update_record(struct recording *recording, struct host_record *record,
                          const struct host_row *row, const struct host_result *host,
                          struct error *error)
{
    struct store *store = recording->store;
    struct gpu_records gpus = {0};
    bool shared_uuids = simulated_identity_is_shared(host->facts, host->agent_version);
    if (!shared_uuids && !read_gpu_records(store, record, host, &gpus, error))
        return false;
    struct observation observation =
        observation_of(host, recording->run->plan, recording->newest_run, recording->now_ms);
    observation.criteria = recording->criteria;
    if (observation.origin == ORIGIN_EXPORT &&
        !is_misdated(recording, host, &observation.misdated, error))
        return false;
    if (!shared_uuids &&
        simulated_identity_is_shared(record->figures->facts, record->summary->agent_version))
        give_own_identity(record, host->facts);
    const Fb__HostSummary before = *record->summary;
    g_autofree char *settings = describe_cohort_settings(record);
    enum record_result result = host_record_update(record, &observation, &gpus);
    if (result == RECORD_KEPT_APART)
        warn_kept_apart(recording, host->name);
    if (result == RECORD_IGNORED && recording->warnings && recording->warnings->len < WARNINGS_MAX)
        g_ptr_array_add(
            recording->warnings,
            g_strdup_printf(
                "%s has real results, so simulated ones leave its verdict and faults alone",
                host->name));
    if (result == RECORD_KEPT_APART || result == RECORD_IGNORED)
        return true;
    if (shared_uuids)
        g_ptr_array_set_size(record->faults.suspects, 0);
    const Fb__HostSummary *summary = record->summary;
    g_autofree char *now = describe_cohort_settings(record);
    return store_write_summary(store, host->name, summary, error) &&
           (summary->run != row->run_id || store_copy_entry(store, row, error)) &&
           (result != RECORD_UPDATED || !host->facts ||
            (save_figures(recording, record, host, !g_str_equal(settings, now), error) &&
             save_past(recording, record, host, error))) &&
           (shared_uuids || has_same_gpus(&before, summary) ||
            store_write_gpu_uuids(store, host->name, summary->gpu_uuids, summary->n_gpu_uuids,
                                  error)) &&
           host_record_io_save_faults(store, record, error);
}

/* Another command may have recorded the row since it was listed. */
static bool record_host(struct recording *recording, const struct host_row *row,
                        const struct host_result *host, struct error *error)
{
    bool recorded = false;
    if (!store_row_is_recorded(recording->store, row, &recorded, error) || recorded)
        return recorded;
    if (import_host_is_unnamed(recording->run->plan, host->name))
        return store_mark_row_recorded(recording->store, row, error);
    g_autoptr(Arena) arena = arena_create();
    struct host_record record;
    bool ok = host_record_io_load(recording->store, arena, host->name, true, &record, error) &&
              update_record(recording, &record, row, host, error) &&
              store_mark_row_recorded(recording->store, row, error);
    host_faults_fini(&record.faults);
    return ok;
}

/* Each batch has its own transaction, so that other commands can write in between. */
static bool record_batch(void *context, const struct host_row *rows,
                         struct host_result *const *hosts, size_t count, struct error *error)
{
    struct recording *recording = context;
    if (!store_begin_derived(recording->store, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = record_host(recording, &rows[i], hosts[i], error);
    return store_end(recording->store, ok, error);
}

/* Returns the rows (struct host_row) that have changed since they were last recorded. A host of a
 * detached run is recorded with what it has sent so far, and again when the rest is collected. */
static GArray *list_new_rows(struct store *store, struct run_verdicts *verdicts,
                             struct error *error)
{
    const GArray *all = run_verdicts_rows(verdicts, error);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct host_row));
    for (size_t i = 0; all && i < all->len; i++) {
        const struct host_row *row = &g_array_index(all, struct host_row, i);
        bool recorded = false;
        if (!store_row_is_recorded(store, row, &recorded, error))
            return NULL;
        if (!recorded)
            g_array_append_vals(rows, row, 1);
    }
    return all ? g_steal_pointer(&rows) : NULL;
}

/* A run is recorded as of the time it ended, however much later that is done, or as of its last
 * attempt if it has not ended. Runs that had begun by then cannot prove that its faults are
 * repaired. */
static bool find_recording_time(struct recording *recording, const GArray *rows,
                                struct error *error)
{
    recording->now_ms = MAX(recording->run->ended_ms, recording->run->started_ms);
    for (size_t i = 0; i < rows->len; i++)
        recording->now_ms =
            MAX(recording->now_ms, g_array_index(rows, struct host_row, i).measured_ms);
    return store_last_overlapping(recording->store, recording->run, recording->now_ms,
                                  &recording->newest_run, error);
}

static bool record_run(struct store *store, int64_t id, GPtrArray *warnings, struct error *error)
{
    g_autoptr(RunVerdicts) verdicts = run_verdicts_open(store, id, NULL, error);
    g_autoptr(GArray) rows = verdicts ? list_new_rows(store, verdicts, error) : NULL;
    if (!rows)
        return false;
    g_autoptr(GHashTable) families = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct recording recording = {store, run_verdicts_run(verdicts),
                                  run_verdicts_criteria(verdicts), .changed_families = families,
                                  .warnings = warnings};
    bool ok = find_recording_time(&recording, rows, error) &&
              run_verdicts_judge_in_batches(verdicts, rows, record_batch, &recording, error);
    if (recording.kept_apart > WARNINGS_MAX)
        g_ptr_array_add(warnings, g_strdup_printf("%zu more hosts are kept apart likewise",
                                                  recording.kept_apart - WARNINGS_MAX));
    const struct recorded_run run = {id, recording.newest_run, recording.now_ms};
    return ok && fleet_comparison_run_due(store, &run, error) &&
           store_begin_derived(store, error) &&
           store_end(store, store_mark_run_recorded(store, id, recording.run->revision, error),
                     error);
}

/* Records the waiting runs before `before_run`. If `own_id` is above 0, only an error in that run
 * fails the call. */
static bool catch_up(struct store *store, int64_t before_run, int64_t own_id, GPtrArray *warnings,
                     struct error *error)
{
    g_autoptr(GArray) ids = store_list_unrecorded(store, error);
    bool ok = ids != NULL;
    for (size_t i = 0; ids && i < ids->len && g_array_index(ids, int64_t, i) < before_run; i++) {
        int64_t id = g_array_index(ids, int64_t, i);
        bool counts = !own_id || id == own_id, still_there = true;
        struct error cause;
        if (record_run(store, id, counts ? warnings : NULL, &cause) || !counts || !ok)
            continue;
        /* Another command may have pruned it meanwhile. */
        store_is_unrecorded(store, id, &still_there, &(struct error){0});
        if (still_there) {
            *error = cause;
            ok = error_prefix(error, "cannot record the faults of run %" PRId64, id);
        }
    }
    return ok;
}

bool recorder_catch_up(struct store *store, struct error *error)
{
    return catch_up(store, INT64_MAX, 0, NULL, error);
}

void recorder_record_earlier(struct store *store, int64_t run_id)
{
    catch_up(store, run_id, 0, NULL, &(struct error){0});
}

bool recorder_record_run(struct store *store, int64_t run_id, GPtrArray *warnings,
                         struct error *error)
{
    return catch_up(store, INT64_MAX, run_id, warnings, error);
}
