/* Judges the hosts of one stored run, by comparing them with each other and applying the run's
 * criteria. The run is read twice: once for its cohort statistics, and once to judge each host.
 * Both results are cached in the store. It blocks, so never call it on an event loop. */
#pragma once

#include "history/runs/loaded_criteria.h"
#include "model/digest.h"

struct run_verdicts;

/* `choice` may be NULL. If it changes the criteria, the run is judged by those and nothing is
 * cached. It must outlive the result. */
struct run_verdicts *run_verdicts_open(struct store *store, int64_t run_id,
                                       const struct criteria_choice *choice, struct error *error);
void run_verdicts_close(struct run_verdicts *verdicts);

/* Returns the run. Its plan has the criteria that are being applied. */
const struct run_info *run_verdicts_run(const struct run_verdicts *verdicts);
const struct loaded_criteria *run_verdicts_criteria(const struct run_verdicts *verdicts);
/* Returns a number that changes whenever the hosts' results or verdicts may have. */
int64_t run_verdicts_stamp(const struct run_verdicts *verdicts);
/* Returns the run's hosts (struct host_row), in order. The array belongs to `verdicts`. */
const GArray *run_verdicts_rows(struct run_verdicts *verdicts, struct error *error);

/* Works out the cohort statistics, unless they are cached. Judging does so when it needs them. */
bool run_verdicts_find_stats(struct run_verdicts *verdicts, struct error *error);

/* Returns one host's results, judged. The caller frees them. */
struct host_result *run_verdicts_judge(struct run_verdicts *verdicts, const struct host_row *row,
                                       struct error *error);
/* Judges `rows`, which are some or all of run_verdicts_rows in the same order, on two threads. It
 * calls `visit` with about a hundred at a time, whose hosts last until the call returns. If they
 * are all of the run's, their digests are cached, so that no report has to judge them again. */
typedef bool batch_visitor(void *context, const struct host_row *rows,
                           struct host_result *const *hosts, size_t count, struct error *error);
bool run_verdicts_judge_in_batches(struct run_verdicts *verdicts, const GArray *rows,
                                   batch_visitor *visit, void *context, struct error *error);

/* Calls `visit` with each host's digest, in order. A digest lasts until the call returns. */
typedef void digest_visitor(void *context, size_t position, const Fb__HostDigest *digest);
bool run_verdicts_visit(struct run_verdicts *verdicts, digest_visitor *visit, void *context,
                        struct error *error);

/* Returns every host's verdict, for run_verdicts_verdict_at to look up by a row's position. */
GBytes *run_verdicts_all(struct run_verdicts *verdicts, struct error *error);
enum verdict run_verdicts_verdict_at(GBytes *by_position, size_t position);

/* Opens the row's run, and returns that host's results, judged. For several rows of one run,
 * run_verdicts_open is faster. */
struct host_result *run_verdicts_judge_one(struct store *store, const struct host_row *row,
                                           struct error *error);

/* Sets the `verdict` of each of `rows` (struct host_row), judging any run that is not cached. */
bool run_verdicts_fill_rows(struct store *store, GArray *rows, struct error *error);

/* Counts the verdicts of run `id`, judging it if it is not cached. */
bool run_verdicts_tally(struct store *store, int64_t id, struct tally *tally, struct error *error);

typedef struct run_verdicts RunVerdicts;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunVerdicts, run_verdicts_close)
