/* What the commands that read stored runs share. */
#pragma once

#include "cli/command.h"
#include "cli/output.h"

#include "run/naming.h"
#include "run/review.h"

/* The names that the arguments of --host stand for: NULL-terminated, with no repeats. One that is
 * the name of a host in the history stands for that host, whatever it holds. */
char **stored_expand_hosts(struct store *store, struct arena *arena, char **lists,
                           struct error *error);

bool stored_has_labels(const Fb__RunPlan *plan, const Fb__RunPlan *wanted);

/* Opens the output, reports on a run and closes it. `options` needs no format, stream or time.
 * Prints any error, and gives the exit status that the hosts' verdicts call for. */
enum exit_status stored_report(struct store *store, int64_t run_id, char *const *hosts,
                               struct report_options options, struct output *output);

/* The same, judged anew by `choice`. */
enum exit_status stored_report_by(struct store *store, int64_t run_id, char *const *hosts,
                                  const struct criteria_choice *choice,
                                  struct report_options options, struct output *output);

/* Reports on a resumed run that has nothing left to do, ending it first if nobody has. */
enum exit_status stored_conclude(struct store *store, int64_t run_id, struct output *output);

/* Opens the output, and points `options` at it. */
bool stored_open_report(struct output *output, struct report_options *options, struct error *error);
enum exit_status stored_exit_status(const struct tally *tally);
/* Whatever the verdicts: EXIT_OK when every host of the run is running or done, or in the
 * state `excused`. */
enum exit_status stored_reach_status(struct store *store, int64_t run_id, enum host_state excused);
