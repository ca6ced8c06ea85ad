#include "cli/stored.h"

#include <string.h>

#include "model/hostrange.h"

static bool expand_list(struct store *store, struct arena *arena, const char *list,
                        GPtrArray *names, struct error *error)
{
    g_autoptr(GArray) rows = store_list_host_runs(store, arena, list, error);
    if (!rows)
        return false;
    if (rows->len) {
        g_ptr_array_add(names, g_strdup(list));
        return true;
    }
    g_auto(GStrv) patterns = hostrange_split(list);
    for (char **pattern = patterns; *pattern; pattern++) {
        GPtrArray *more =
            hostrange_expand(*pattern, TARGETS_MAX - MIN(names->len, TARGETS_MAX), error);
        if (!more)
            return error_prefix(error, "--host");
        g_ptr_array_extend_and_steal(names, more);
    }
    return true;
}

char **stored_expand_hosts(struct store *store, struct arena *arena, char **lists,
                           struct error *error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (; *lists; lists++)
        if (!expand_list(store, arena, *lists, names, error))
            return NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    char **hosts = NULL;
    size_t count = 0;
    for (size_t i = 0; i < names->len; i++) {
        if (g_hash_table_contains(seen, names->pdata[i]))
            continue;
        hosts = arena_grow(arena, hosts, count, sizeof *hosts);
        hosts[count] = arena_strdup(arena, names->pdata[i]);
        g_hash_table_add(seen, hosts[count++]);
    }
    if (count == 0) {
        error_set(error, STATUS_INVALID, "--host needs the name of a host");
        return NULL;
    }
    hosts = arena_grow(arena, hosts, count, sizeof *hosts);
    hosts[count] = NULL;
    return hosts;
}

bool stored_has_labels(const Fb__RunPlan *plan, const Fb__RunPlan *wanted)
{
    size_t found = 0;
    for (size_t w = 0; w < wanted->n_labels; w++)
        for (size_t i = 0; i < plan->n_labels; i++)
            found += g_str_equal(plan->labels[i]->key, wanted->labels[w]->key) &&
                     g_str_equal(plan->labels[i]->value, wanted->labels[w]->value);
    return found == wanted->n_labels;
}

enum exit_status stored_report(struct store *store, int64_t run_id, char *const *hosts,
                               struct report_options options, struct output *output)
{
    return stored_report_by(store, run_id, hosts, NULL, options, output);
}

enum exit_status stored_report_by(struct store *store, int64_t run_id, char *const *hosts,
                                  const struct criteria_choice *choice,
                                  struct report_options options, struct output *output)
{
    struct error error;
    struct tally tally;
    if (!stored_open_report(output, &options, &error) ||
        !review_run(store, run_id, hosts, choice, &options, &tally, &error) ||
        !output_close(output, &error))
        return command_stop(&error);
    if (tally.unfit < tally.hosts)
        return stored_exit_status(&tally);
    error_set(&error, STATUS_INVALID, "the request fits no host: %s", tally.unfit_reason);
    return command_stop(&error);
}

enum exit_status stored_conclude(struct store *store, int64_t run_id, struct output *output)
{
    struct error error;
    if (!store_end_if_settled(store, run_id, g_get_real_time() / 1000, &error))
        return command_stop(&error);
    store_release_run(store, run_id);
    return stored_report(store, run_id, NULL, (struct report_options){0}, output);
}

bool stored_open_report(struct output *output, struct report_options *options, struct error *error)
{
    if (!output_open(output, error))
        return false;
    options->format = output->format;
    options->out = output->stream;
    options->notes = stderr;
    options->colour = output_takes_colour(output);
    options->now_ms = g_get_real_time() / 1000;
    return true;
}

enum exit_status stored_exit_status(const struct tally *tally)
{
    if (tally->verdicts[VERDICT_FAIL])
        return EXIT_HOST_FAILED;
    return tally->verdicts[VERDICT_UNKNOWN] ? EXIT_UNMEASURED : EXIT_OK;
}

enum exit_status stored_reach_status(struct store *store, int64_t run_id, enum host_state excused)
{
    struct error error;
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GArray) rows = store_list_hosts(store, arena, run_id, &error);
    if (!rows)
        return command_stop(&error);
    for (size_t i = 0; i < rows->len; i++) {
        enum host_state state = g_array_index(rows, struct host_row, i).state;
        if (state != HOST_RUNNING && state != HOST_DONE && state != excused)
            return EXIT_UNMEASURED;
    }
    return EXIT_OK;
}
