/* The runs that this console is carrying out. They belong to no client, and go on until they end
 * or are cancelled. */
#pragma once

#include "console/standing.h"
#include "run/run.h"

enum {
    CHECKS_MAX = 16
};

struct checks;
struct check;

/* The arguments must outlive the checks. */
struct checks *checks_create(uv_loop_t *loop, const struct scope *scope, struct standing *standing);
/* Cancels every check, and any that is launched later. */
void checks_cancel_all(struct checks *checks);
/* Once the loop has run out. */
void checks_destroy(struct checks *checks);

/* Off the loop: stores a run of `targets` (struct target *), and puts its number in `*id`.
 * STATUS_BUSY when there are too many. The check must then be launched. */
struct check *checks_prepare(struct checks *checks, const Fb__RunPlan *plan, GPtrArray *targets,
                             int64_t *id, struct error *error);
/* On the loop. A check that cannot start leaves nothing in the history. */
bool check_launch(struct check *check, struct error *error);

/* On any thread. */
bool checks_have(struct checks *checks, int64_t id);

/* The rest are for the loop. NULL unless the check has been launched and has not ended. */
struct run *checks_find(struct checks *checks, int64_t id);
/* How the console failed that run; NULL when it did not. */
const char *checks_problem(const struct checks *checks, int64_t id);
