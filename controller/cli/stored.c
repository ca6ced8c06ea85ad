#include "cli/stored.h"

enum exit_status stored_report(struct store *store, int64_t run_id, struct output *output)
{
    return stored_report_by(store, run_id, NULL, NULL, (struct report_options){0}, output);
}

enum exit_status stored_report_by(struct store *store, int64_t run_id, char *const *hosts,
                                  const struct criteria_choice *choice,
                                  struct report_options options, struct output *output)
{
    struct error error;
    struct tally tally;
    if (!stored_open_report(output, &options, &error) ||
        !run_report_write(store, run_id, hosts, choice, &options, &tally, &error) ||
        !output_close(output, &error))
        return command_stop(&error);
    if (tally.unfit < tally.hosts)
        return stored_exit_status(&tally);
    error_set(&error, STATUS_INVALID, "the request fits no host: %s", tally.unfit_reason);
    return command_stop(&error);
}

bool stored_open_report(struct output *output, struct report_options *options, struct error *error)
{
    if (!output_open(output, error))
        return false;
    options->format = output->format;
    options->out = output->stream;
    options->detail |= output->full;
    options->notes = stderr;
    options->colour = output_takes_colour(output);
    options->now_ms = g_get_real_time() / 1000;
    return true;
}

enum exit_status stored_exit_status(const struct tally *tally)
{
    if (tally->verdicts[VERDICT_FAIL] || tally->rejected)
        return EXIT_HOST_FAILED;
    return tally->verdicts[VERDICT_UNKNOWN] || tally->undecided ? EXIT_UNMEASURED : EXIT_OK;
}

enum exit_status stored_completion_status(struct store *store, int64_t run_id,
                                          enum host_state excused)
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
