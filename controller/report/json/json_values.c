#include "report/json/json_values.h"

#include <inttypes.h>

#include "base/timestamp.h"
#include "model/cell.h"
#include "report/cell_key.h"

/* Keys are literals, and strings were checked when they were decoded. */
#define SET json_object_set_new_nocheck

void json_set_text(json_t *object, const char *key, const char *text)
{
    if (text && *text)
        SET(object, key, json_string(text));
}

void json_set_figure(json_t *object, const char *key, double figure)
{
    if (figure > 0)
        SET(object, key, json_real(figure));
}

void json_set_count(json_t *object, const char *key, bool known, uint64_t count)
{
    if (known)
        SET(object, key, json_integer((json_int_t)MIN(count, INT64_MAX)));
}

json_t *json_of_strings(const char *const *strings, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_string(strings[i]));
    return list;
}

json_t *json_of_labels(Fb__Label *const *labels, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        SET(object, labels[i]->key, json_string(labels[i]->value));
    return object;
}

json_t *json_pick(json_t *object, const char *const *keys)
{
    json_t *picked = json_object();
    for (; *keys; keys++)
        json_object_set_nocheck(picked, *keys, json_object_get(object, *keys));
    json_decref(object);
    return picked;
}

void json_append_to(json_t *object, const char *key, json_t *item)
{
    if (!json_object_get(object, key))
        SET(object, key, json_array());
    json_array_append_new(json_object_get(object, key), item);
}

void json_add_target(json_t *object, const struct target *target)
{
    json_t *labels = json_object();
    for (GTreeNode *node = g_tree_node_first(target->labels); node; node = g_tree_node_next(node))
        json_object_set_new(labels, g_tree_node_key(node), json_string(g_tree_node_value(node)));
    SET(object, "groups",
        json_of_strings((const char **)target->groups->pdata, target->groups->len));
    SET(object, "labels", labels);
}

json_t *json_of_time(int64_t unix_ms)
{
    return json_string(timestamp_of(unix_ms / 1000).text);
}

void json_set_chosen_gpus(json_t *object, const char *key, const Fb__JobRequest *request)
{
    if (!request || !request->n_gpus)
        return;
    json_t *gpus = json_array();
    for (size_t i = 0; i < request->n_gpus; i++)
        json_array_append_new(gpus, json_integer(request->gpus[i]));
    SET(object, key, gpus);
}

json_t *json_of_run(const struct run_info *run)
{
    const Fb__JobRequest *request = run->plan->request;
    json_t *object = json_pack("{so ss ss so}", "id", json_sprintf("%" PRId64, run->id), "state",
                               run_state_name(run->state), "uuid", run->uuid, "started",
                               json_of_time(run->started_ms));
    SET(object, "started_ms", json_integer(run->started_ms));
    if (run->ended_ms)
        SET(object, "ended", json_of_time(run->ended_ms));
    json_set_text(object, "started_by", run->plan->started_by);
    json_set_text(object, "cancelled_by", run->cancelled_by);
    json_set_text(object, "suite", run->plan->suite);
    json_set_text(object, "offer", run->offer);
    json_set_count(object, "soak_s", request->soak_s, request->soak_s);
    json_set_chosen_gpus(object, "gpus", request);
    const Fb__Criteria *criteria = run->plan->criteria;
    if (criteria) {
        json_set_text(object, "policy", criteria->policy_name);
        json_set_text(object, "baseline", criteria->baseline);
        if (criteria->baseline_run)
            SET(object, "baseline_run", json_sprintf("%" PRId64, criteria->baseline_run));
        json_set_text(object, "cohort_by", criteria->cohort_by);
    }
    SET(object, "detached", json_boolean(run->detached));
    SET(object, "labels", json_of_labels(run->plan->labels, run->plan->n_labels));
    return object;
}

json_t *json_of_tally(const struct tally *tally)
{
    json_t *object = json_object();
    json_set_count(object, "hosts", true, tally->hosts);
    for (enum verdict verdict = 0; (int)verdict < VERDICT_COUNT; verdict++)
        json_set_count(object, verdict_name(verdict), true, tally->verdicts[verdict]);
    json_set_count(object, "simulated", true, tally->simulated);
    return object;
}

static json_t *json_of_settings(const Fb__Settings *settings)
{
    static const char *const EFFORTS[] = {"normal", "brief", "long"};
    unsigned effort = settings->effort;
    json_t *object = json_object();
    json_set_count(object, "buffer_mib", settings->buffer_mib, settings->buffer_mib);
    json_set_count(object, "ranks", settings->ranks, settings->ranks);
    if (*settings->workload)
        json_set_text(object, "workload", settings->workload);
    json_set_count(object, "samples", settings->samples, settings->samples);
    json_set_count(object, "passes", settings->passes, settings->passes);
    json_set_text(object, "effort", effort < G_N_ELEMENTS(EFFORTS) ? EFFORTS[effort] : "unknown");
    SET(object, "verification", json_boolean(!settings->skip_verification));
    SET(object, "affinity", json_boolean(!settings->no_affinity));
    return object;
}

json_t *json_of_test_heading(const Fb__TestResult *result)
{
    json_t *object =
        json_pack("{ss ss ss ss ss}", "name", result->name, "status", test_status_name(result),
                  "reason", result->reason, "unit", result->unit, "better",
                  result->lower_is_better ? "lower" : "higher");
    json_set_text(object, "tool", result->tool);
    json_set_count(object, "method_version", result->method_version, result->method_version);
    if (result->settings)
        SET(object, "settings", json_of_settings(result->settings));
    return object;
}

json_t *json_of_gpus(uint32_t gpus)
{
    json_t *list = json_array();
    for (int gpu = 0; gpu < GPUS_MAX; gpu++)
        if (gpus & place_mask(gpu))
            json_array_append_new(list, json_integer(gpu));
    return list;
}

json_t *json_of_cohort(const struct summary_cohort *cohort)
{
    json_t *object =
        json_pack("{ss ss}", "name", cohort->name, "source", host_source_name(cohort->source));
    json_set_count(object, "hosts", true, cohort->hosts);
    for (enum verdict verdict = 0; (int)verdict < VERDICT_COUNT; verdict++)
        json_set_count(object, verdict_name(verdict), true, cohort->verdicts[verdict]);
    return object;
}

json_t *json_of_cohort_test(const struct summary_test *test)
{
    json_t *object = json_pack("{ss ss ss}", "name", test->name, "unit", test->unit, "better",
                               test->lower_is_better ? "lower" : "higher");
    json_set_text(object, "variant", test->variant);
    json_set_count(object, "hosts", true, test->samples->len);
    json_set_figure(object, "median", test->median);
    json_set_figure(object, "lowest", test->lowest);
    json_set_figure(object, "highest", test->highest);
    json_set_figure(object, "share", test->share);
    return object;
}
