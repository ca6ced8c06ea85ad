/* Prints the report of a stored run, and chooses the command's exit status. */
#pragma once

#include "cli/command.h"
#include "cli/output.h"
#include "history/arguments.h"
#include "history/runs/run_report.h"

/* Opens the output, writes the run's report and closes the output. Prints any error. Returns the
 * exit status for the hosts' verdicts, or for the error. */
enum exit_status stored_report(struct store *store, int64_t run_id, struct output *output);

/* Like stored_report, but passes `hosts`, `choice` and `options` to run_report_write. The format,
 * stream and time of `options` are filled in here. */
enum exit_status stored_report_by(struct store *store, int64_t run_id, char *const *hosts,
                                  const struct criteria_choice *choice,
                                  struct report_options options, struct output *output);

/* Opens the output, and sets the format, stream, colour and time of `options` for it. */
bool stored_open_report(struct output *output, struct report_options *options, struct error *error);
/* Returns EXIT_HOST_FAILED if a host failed or is rejected, or else EXIT_UNMEASURED if a host is
 * unknown or undecided, or else EXIT_OK. */
enum exit_status stored_exit_status(const struct tally *tally);
/* Returns an exit status that ignores verdicts: EXIT_OK if every host of the run is running, done
 * or in the state `excused`, and otherwise EXIT_UNMEASURED. */
enum exit_status stored_completion_status(struct store *store, int64_t run_id,
                                          enum host_state excused);
