#include "model/lineage.h"

#include "model/cell.h"

static bool is_stray_log(const struct host_result *newer, const struct host_result *known)
{
    return known && newer->facts && newer->facts->imported && merge_knows_devices(known->facts) &&
           !merge_lists_same_gpus(newer->facts, known->facts);
}

/* Whether `log` has measured again all that the logs in `older` did. */
static bool repeats_logs(const struct host_result *log, const struct host_result *older)
{
    bool repeats = merge_lists_same_gpus(log->facts, older->facts);
    for (size_t i = 0; repeats && i < older->tests->len; i++) {
        const Fb__TestResult *old = g_array_index(older->tests, struct host_test, i).result;
        const struct host_test *again = host_result_test(log, old->name);
        repeats = !test_is_logged(old) || !old->n_cells ||
                  (again && again->result->status == FB__TEST_RESULT__STATUS__OK);
    }
    return repeats;
}

void lineage_add(struct lineage *lineage, struct host_result *newer, enum verdict verdict,
                 enum merge_rule rule)
{
    bool stray = is_stray_log(newer, lineage->displaced ? lineage->displaced : lineage->host);
    if (stray && verdict != VERDICT_FAIL) {
        if (lineage->displaced && repeats_logs(newer, lineage->host)) {
            host_result_destroy(lineage->host);
            lineage->host = g_steal_pointer(&lineage->displaced);
        }
        host_result_destroy(newer);
        return;
    }
    g_autoptr(HostResult) older = lineage->host;
    lineage->host = newer;
    if (older)
        host_result_merge(newer, older, rule);
    if (stray && !lineage->displaced) {
        lineage->displaced = g_steal_pointer(&older);
    } else if (!stray && lineage->displaced && !is_stray_log(newer, lineage->displaced)) {
        /* Asked again, since a log that names no GPU has now taken the older log's. */
        host_result_merge(newer, lineage->displaced, rule);
        g_clear_pointer(&lineage->displaced, host_result_destroy);
    }
}

void lineage_fini(struct lineage *lineage)
{
    g_clear_pointer(&lineage->host, host_result_destroy);
    g_clear_pointer(&lineage->displaced, host_result_destroy);
}
