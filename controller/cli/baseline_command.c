#include <inttypes.h>
#include <string.h>

#include "cli/stored.h"
#include "report/json_values.h"
#include "report/table.h"
#include "report/text.h"

enum {
    NAME_MAX_BYTES = 64
};

struct errand {
    struct arena *arena;
    struct store *store;
    char **operands; /* after the action */
    struct output *output;
};

/* Hosts that are done are the ones that there is something to compare with. */
static bool count_hosts(const struct errand *errand, int64_t run_id, size_t *done, bool *simulated,
                        struct error *error)
{
    g_autoptr(GArray) rows = store_list_hosts(errand->store, errand->arena, run_id, error);
    for (size_t i = 0; rows && i < rows->len; i++) {
        const struct host_row *row = &g_array_index(rows, struct host_row, i);
        *done += row->state == HOST_DONE;
        *simulated |= row->source == SOURCE_SIMULATED;
    }
    return rows != NULL;
}

static bool describe(const struct errand *errand, const struct baseline *baseline,
                     struct table *table, json_t *list, struct error *error)
{
    struct run_info run;
    size_t done = 0;
    bool simulated = false;
    if (!store_read_run(errand->store, errand->arena, baseline->run_id, &run, error) ||
        !count_hosts(errand, run.id, &done, &simulated, error))
        return false;
    json_array_append_new(list, json_pack("{ss sI sb so}", "name", baseline->name, "hosts",
                                          (json_int_t)done, "simulated", simulated, "run",
                                          json_of_run(&run)));
    g_autofree char *started = text_time(run.started_ms / 1000);
    g_autofree char *work = text_of_plan(run.plan);
    table_row(table, baseline->name, NULL);
    table_cell(table, "%" PRId64, run.id);
    table_cell(table, "%.16s", started);
    table_cell(table, "%zu", done);
    table_cell(table, "%s%s", work, simulated ? ", simulated" : "");
    return true;
}

/* In text, `news` takes the place of the list. */
static bool conclude(const struct errand *errand, const char *news, struct error *error)
{
    g_autoptr(GArray) all = store_list_baselines(errand->store, errand->arena, error);
    g_autoptr(Table) table = table_create(0, "lrlrl");
    table_row(table, "NAME", "RUN", "STARTED (UTC)", "HOSTS", "WHAT", NULL);
    json_auto_t *list = json_array();
    for (size_t i = 0; all && i < all->len; i++)
        if (!describe(errand, &g_array_index(all, struct baseline, i), table, list, error))
            return false;
    struct output *output = errand->output;
    if (!all || !output_open(output, error))
        return false;
    if (output->format == FORMAT_JSON)
        output_json(output, json_pack("{sO}", "baselines", list));
    else if (news)
        text_wrapped(output->stream, 0, "%s", news);
    else if (all->len)
        table_print(table, output->stream);
    else
        text_line(stderr, "There are no baselines yet; 'fleetbw baseline save NAME' makes one.");
    return output_close(output, error);
}

static bool check_name(const char *name, struct error *error)
{
    g_autofree char *printable = text_printable(name);
    if (*name && *name != '-' && strlen(name) <= NAME_MAX_BYTES && g_str_equal(printable, name))
        return true;
    return error_set(error, STATUS_INVALID,
                     "a baseline's name is 1 to %d bytes of printable text, and does not begin "
                     "with '-'",
                     NAME_MAX_BYTES);
}

/* The claim keeps `prune` away until the baseline does. */
static bool choose_run(const struct errand *errand, struct run_info *run, size_t *done,
                       struct error *error)
{
    int64_t id = 0;
    bool simulated = false;
    if (!naming_find_run(errand->store, errand->operands[1], &id, error) ||
        !store_read_run(errand->store, errand->arena, id, run, error) ||
        !store_claim_run(errand->store, id, error) ||
        !count_hosts(errand, id, done, &simulated, error))
        return false;
    if (run->state == RUN_RUNNING)
        return error_set(error, STATUS_INVALID,
                         "run %" PRId64 " is still going; collect it first with 'fleetbw attach'",
                         id);
    return *done || error_set(error, STATUS_INVALID,
                              "run %" PRId64 " measured no host, so it cannot be a baseline", id);
}

static bool warn_of_failures(const struct errand *errand, int64_t run_id, struct error *error)
{
    g_autoptr(GArray) rows = store_list_hosts(errand->store, errand->arena, run_id, error);
    if (!rows || !review_verdicts(errand->store, rows, error))
        return false;
    size_t failed = 0;
    for (size_t i = 0; i < rows->len; i++)
        failed += g_array_index(rows, struct host_row, i).verdict == VERDICT_FAIL;
    if (failed)
        text_line(stderr, "fleetbw: warning: %zu host%s failed in run %" PRId64, failed,
                  text_plural(failed), run_id);
    return true;
}

static bool save(const struct errand *errand, struct error *error)
{
    const char *name = errand->operands[0];
    struct run_info run;
    size_t done = 0;
    if (!check_name(name, error) || !choose_run(errand, &run, &done, error) ||
        !warn_of_failures(errand, run.id, error))
        return false;
    struct baseline old = {0};
    if (!criteria_find_baseline(errand->store, errand->arena, name, &old, error) &&
        error->status != STATUS_INVALID)
        return false;
    const struct baseline baseline = {name, run.id, g_get_real_time() / 1000};
    g_autoptr(GString) news = g_string_new(NULL);
    g_string_printf(news, "Baseline %s is run %" PRId64 ", with results for %zu of %zu host%s.",
                    name, run.id, done, run.hosts, text_plural(run.hosts));
    if (old.run_id && old.run_id != run.id)
        g_string_append_printf(news, " It was run %" PRId64 ".", old.run_id);
    return store_save_baseline(errand->store, &baseline, error) &&
           conclude(errand, news->str, error);
}

static bool list(const struct errand *errand, struct error *error)
{
    return conclude(errand, NULL, error);
}

static bool forget(const struct errand *errand, struct error *error)
{
    struct baseline old = {0};
    return criteria_find_baseline(errand->store, errand->arena, errand->operands[0], &old, error) &&
           store_delete_baseline(errand->store, old.name, error) &&
           conclude(errand,
                    arena_printf(errand->arena,
                                 "Deleted baseline %s. Run %" PRId64 " stays until it is pruned.",
                                 old.name, old.run_id),
                    error);
}

enum exit_status baseline_command(const struct invocation *invocation)
{
    static const char *const NAMES[] = {"save", "list", "delete", NULL};
    static const struct {
        bool (*run)(const struct errand *errand, struct error *error);
        const char *synopsis;
        unsigned least, most;
    } ACTIONS[] = {
        {save, "save NAME [RUN]", 1, 2}, {list, "list", 0, 0}, {forget, "delete NAME", 1, 1}};
    g_auto(Output) output = {0};
    const struct usage usage = {
        .command = "fleetbw baseline",
        .synopsis = "(save NAME [RUN] | list | delete NAME) [OPTION]...",
        .summary = "Names a run, by default the latest, so that --baseline NAME can hold hosts\n"
                   "against their own past. A baseline's run cannot be pruned.",
        .example = "fleetbw baseline save before-580\n"
                   "fleetbw run -i hosts.txt --baseline before-580",
        .options = (struct option_spec[]){OUTPUT_OPTIONS(&output), {0}},
        .min_operands = 1,
        .max_operands = 3,
    };
    char **operands = NULL;
    size_t action = 0;
    struct error error;
    if (!options_parse(invocation->arena, &usage, invocation->argv, &operands, &error) ||
        !options_choose("action", operands[0], NAMES, &action, &error) ||
        !output_check(&output, &error))
        return command_stop(&error);
    unsigned count = g_strv_length(operands + 1);
    if (count < ACTIONS[action].least || count > ACTIONS[action].most) {
        error_set(&error, STATUS_INVALID, "usage: fleetbw baseline %s", ACTIONS[action].synopsis);
        return command_stop(&error);
    }
    g_autoptr(Store) store = store_open(invocation->home, false, &error);
    const struct errand errand = {invocation->arena, store, operands + 1, &output};
    return store && ACTIONS[action].run(&errand, &error) ? EXIT_OK : command_stop(&error);
}
