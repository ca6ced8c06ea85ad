/* The host-by-host matrix of a multi-node test: the worst cell between each two hosts. It is
 * gathered from digests, and a large fleet's is cut down to the hosts with the worst cells. */
#pragma once

#include <jansson.h>

#include "model/digest.h"

/* Below this share of its group's usual figure, a cell stands out. */
#define HOST_MATRIX_LOW_SHARE 0.93

enum {
    HOST_MATRIX_CHART_HOSTS = 72
};

/* The cells that one host lists with another, or with itself. */
struct crossing {
    uint32_t row, column; /* the host that lists them, and the far one */
    float worst;          /* a figure, DIGEST_FAULT or DIGEST_LOST */
    float share;          /* of the usual figure; 0 when either is missing */
};

struct host_matrix {
    const char *test, *unit;
    size_t all_hosts; /* of which it may hold only some */
    size_t n_hosts;
    const char **hosts; /* in order of name */
    size_t n_crossings;
    struct crossing *crossings; /* the worst first; not empty */
};

struct host_matrices;

struct host_matrices *host_matrices_create(void);
void host_matrices_destroy(struct host_matrices *matrices);
/* Keeps nothing of `host`. */
void host_matrices_add(struct host_matrices *matrices, const Fb__HostDigest *host);

/* Of the tests that two or more hosts list. */
size_t host_matrices_count(const struct host_matrices *matrices);
/* With at most `max_hosts`, which is 2 or more. Where hosts must be left out and some cell stands
 * out, `only_low` keeps only the hosts of such cells. It lives in `arena` and in `matrices`. */
struct host_matrix host_matrices_get(const struct host_matrices *matrices, struct arena *arena,
                                     size_t index, size_t max_hosts, bool only_low);
/* As the charts take them. `tests` ends with NULL, or is NULL for all. */
json_t *host_matrices_json(const struct host_matrices *matrices, char *const *tests);

bool crossing_stands_out(const struct crossing *crossing);
/* Lower is worse. */
double crossing_rank(const struct crossing *crossing);

typedef struct host_matrices HostMatrices;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostMatrices, host_matrices_destroy)
