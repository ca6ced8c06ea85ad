/* What a console works on. All of it outlives the console. */
#pragma once

#include <glib.h>

struct scope {
    const char *home;         /* of the history */
    const char *tls_dir;      /* the certificates that agents are dialled with */
    const GPtrArray *targets; /* of struct target: the inventory */
    /* For its checks and the standing verdicts; may be NULL. */
    const struct criteria_choice *criteria;
};
