/* The interface that each report format implements, and the report's state that the formats read.
 */
#pragma once

#include "report/coverage.h"
#include "report/report.h"
#include "report/summary.h"
#include "report/triage.h"

struct report {
    const struct report_options *options;
    const struct run_info *run; /* NULL in a report of the fleet's newest results */
    size_t expected_hosts;
    /* These three cover the hosts added so far, including the one that is being added. */
    struct tally tally;
    struct summary *summary; /* summary_finish() has been called before the renderer's `finish` */
    GPtrArray *hosts_by_age[COVERAGE_BANDS]; /* names, by their oldest result; empty for a run */
    struct sign_off *sign_off;
    struct triage *triage; /* finished together with the summary; NULL in any other suite */
    const struct renderer *renderer;
    void *state; /* what the renderer's `start` returned */
};

/* Only `start` is required. */
struct renderer {
    void *(*start)(const struct report *report);
    /* Takes one host's full results, and their digest. */
    void (*add)(const struct report *report, const struct host_result *host,
                const Fb__HostDigest *digest);
    void (*finish)(const struct report *report);
    void (*destroy)(void *state);
    /* Takes one host's digest. It is called for every host, before `add`. */
    void (*add_digest)(const struct report *report, const Fb__HostDigest *digest);
    bool summarises; /* `add` is called only if report_is_detailed() */
};

#define FORMAT(constant, name, extension, media_type, value) extern const struct renderer value;
#include "report/formats.def"
#undef FORMAT
/* These replace the format's renderer when the options set `hosts_with` or `scraped`. */
extern const struct renderer HOST_LIST_RENDERER, SCRAPE_RENDERER;

/* Returns whether the report shows every finding in full, and each host's own figures. */
bool report_is_detailed(const struct report *report);
/* Returns whether the user named tests, for the report or for its run, and not just a suite. */
bool report_has_chosen_tests(const struct report *report);
/* Returns whether the options let the report show the test of that name. */
bool report_shows_test(const struct report *report, const char *name);
/* Returns an array of the faults (Fb__Fault *) that are open on the run's hosts, but that the run
 * did not find and the policy does not silence. Call it once the summary is finished. */
GPtrArray *report_list_open_faults(const struct report *report);
/* Returns the seconds from `then_ms` to the time of the report; never a negative number. */
double report_age_s(const struct report *report, int64_t then_ms);
