#include <inttypes.h>

#include "cli/stored.h"
#include "model/hostrange.h"
#include "report/text.h"
#include "run/fleet.h"

#define NOT_GIVEN UINT32_MAX

struct pruning {
    uint32_t older_than_s, keep;
    char **labels;
    bool dry_run;
    char **named;

    Fb__RunPlan wanted;
    json_t *deleted; /* these four list ids */
    json_t *running;
    json_t *failing;
    json_t *baselines;
};

static bool parse(const struct invocation *invocation, struct pruning *pruning,
                  struct output *output, struct error *error)
{
    const struct option_spec specs[] = {
        {"older-than", 0, OPTION_DURATION, &pruning->older_than_s, "DURATION",
         "Runs that began longer ago than this, such as 90d", 0, NOT_GIVEN - 1},
        {"keep", 0, OPTION_UINT32, &pruning->keep, "N", "All but the newest N", 0, NOT_GIVEN - 1},
        {"label", 0, OPTION_TEXTS, &pruning->labels, "KEY=VALUE",
         .help = "Consider only runs with this label; may be repeated"},
        {"dry-run", 0, OPTION_FLAG, &pruning->dry_run, .help = "Only say what would be deleted"},
        OUTPUT_OPTIONS(output),
        {0},
    };
    const struct usage usage = {
        .command = "fleetbw prune",
        .synopsis = "(RUN... | --older-than DURATION | --keep N) [OPTION]...",
        .summary =
            "Deletes runs for good. With both rules, a run must meet both. One that is still\n"
            "going, or that holds a failure that is still open, is deleted only when named.\n"
            "A baseline's run is never deleted.",
        .example = "fleetbw prune --older-than 90d --keep 10",
        .options = specs,
        .max_operands = SIZE_MAX,
    };
    if (!options_parse(invocation->arena, &usage, invocation->argv, &pruning->named, error))
        return false;
    bool by_rule = pruning->older_than_s != NOT_GIVEN || pruning->keep != NOT_GIVEN;
    if (pruning->named[0] ? by_rule || pruning->labels : !by_rule)
        return error_set(error, STATUS_INVALID,
                         "either name the runs to delete, or give a rule: --older-than DURATION or "
                         "--keep N");
    return naming_parse_labels(invocation->arena, pruning->labels, &pruning->wanted, error) &&
           output_check(output, error);
}

static void list_id(json_t *list, int64_t id)
{
    json_array_append_new(list, json_sprintf("%" PRId64, id));
}

/* Every name is checked, and every run claimed, before any is deleted. */
static bool choose_named(struct store *store, struct pruning *pruning, GArray *doomed,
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

static bool choose_by_rule(struct store *store, struct pruning *pruning, GArray *doomed,
                           struct error *error)
{
    g_autoptr(GArray) ids = store_list_runs(store, error);
    g_autoptr(GHashTable) open_failures = ids ? fleet_open_failures(store, error) : NULL;
    if (!open_failures)
        return false;
    int64_t cutoff_ms = g_get_real_time() / 1000 - pruning->older_than_s * INT64_C(1000);
    for (size_t i = 0, matching = 0; i < ids->len; i++) {
        g_autoptr(Arena) arena = arena_create();
        struct run_info run;
        if (!store_read_run(store, arena, g_array_index(ids, int64_t, i), &run, error))
            return false;
        if (!stored_has_labels(run.plan, &pruning->wanted) ||
            (pruning->keep != NOT_GIVEN && matching++ < pruning->keep) ||
            (pruning->older_than_s != NOT_GIVEN && run.started_ms > cutoff_ms))
            continue;
        if (run.state == RUN_RUNNING || !store_claim_run(store, run.id, error))
            list_id(pruning->running, run.id);
        else if (g_hash_table_contains(open_failures, &run.id))
            list_id(pruning->failing, run.id);
        else
            g_array_append_val(doomed, run.id);
    }
    return true;
}

/* It looks once the runs are claimed, so that no baseline can be saved in between. */
static bool spare_baselines(struct store *store, struct pruning *pruning, GArray *doomed,
                            struct error *error)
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
            list_id(pruning->baselines, baseline->run_id);
        }
    }
    return baselines != NULL;
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static bool prune(struct store *store, struct pruning *pruning, struct error *error)
{
    g_autoptr(GArray) doomed = g_array_new(FALSE, FALSE, sizeof(int64_t));
    if (!(pruning->named[0] ? choose_named : choose_by_rule)(store, pruning, doomed, error) ||
        !spare_baselines(store, pruning, doomed, error))
        return false;
    /* Oldest first: a failure must not outlast the run that closed it. */
    g_array_sort(doomed, compare_ids);
    for (size_t i = 0; i < doomed->len; i++) {
        int64_t id = g_array_index(doomed, int64_t, i);
        if (!pruning->dry_run && !store_delete_run(store, id, error))
            return false;
        list_id(pruning->deleted, id);
    }
    return pruning->dry_run || doomed->len == 0 || store_shrink(store, error);
}

static void print_ids(FILE *out, const char *verb, const json_t *ids, const char *why)
{
    size_t count = json_array_size(ids);
    g_autofree const char **names = g_new(const char *, count);
    for (size_t i = 0; i < count; i++)
        names[i] = json_string_value(json_array_get(ids, i));
    g_autofree char *folded = hostrange_fold(names, count);
    if (count)
        text_wrapped(out, 2, "%s %zu run%s%s: %s", verb, count, text_plural(count), why,
                     g_strstrip(g_strdelimit(folded, "[]", ' ')));
}

enum exit_status prune_command(const struct invocation *invocation)
{
    g_auto(Output) output = {0};
    json_auto_t *deleted = json_array();
    json_auto_t *running = json_array();
    json_auto_t *failing = json_array();
    json_auto_t *baselines = json_array();
    struct pruning pruning = {.older_than_s = NOT_GIVEN,
                              .keep = NOT_GIVEN,
                              .wanted = FB__RUN_PLAN__INIT,
                              .deleted = deleted,
                              .running = running,
                              .failing = failing,
                              .baselines = baselines};
    struct error error;
    if (!parse(invocation, &pruning, &output, &error))
        return command_stop(&error);
    g_autoptr(Store) store = store_open(invocation->home, false, &error);
    if (!store || !prune(store, &pruning, &error) || !output_open(&output, &error))
        return command_stop(&error);
    if (output.format == FORMAT_JSON) {
        output_json(&output, json_pack("{sb sO sO sO sO}", "dry_run", pruning.dry_run, "deleted",
                                       deleted, "kept_running", running, "kept_failing", failing,
                                       "kept_baselines", baselines));
    } else {
        if (json_array_size(deleted) == 0)
            text_line(output.stream, "Nothing to delete.");
        print_ids(output.stream, pruning.dry_run ? "Would delete" : "Deleted", deleted, "");
        print_ids(output.stream, "Kept", running, " still going");
        print_ids(output.stream, "Kept", failing, " with a failure that is still open");
        print_ids(output.stream, "Kept", baselines, " saved as a baseline");
    }
    return output_close(&output, &error) ? EXIT_OK : command_stop(&error);
}
