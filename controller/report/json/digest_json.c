#include "report/json/digest_json.h"

#include "model/cell.h"
#include "report/cell_key.h"
#include "report/json/json_values.h"

json_t *digest_json_host(const Fb__HostDigest *host)
{
    json_t *causes = json_array();
    for (size_t i = 0; i < host->n_findings; i++)
        json_array_append_new(causes, json_string(cause_name(host->findings[i]->cause)));
    json_t *object = json_pack("{ss ss* ss ss so}", "name", host->name, "source",
                               host->no_facts ? NULL : host_source_name(host->source), "state",
                               host_state_name(host->state), "verdict", verdict_name(host->verdict),
                               "causes", causes);
    json_set_text(object, "reason", host->gap);
    json_set_text(object, "hardware", host->hardware);
    json_set_text(object, "cohort", host->cohort);
    json_set_text(object, "caution", host->aliased ? ALIASED_CAUTION : NULL);
    return object;
}

/* Each of the finding's GPUs is listed, even one of which only the index is known. */
static json_t *describe_devices(const Fb__FindingDigest *finding)
{
    json_t *devices = json_array();
    for (int index = 0; index < GPUS_MAX; index++) {
        if (!(finding->gpus & place_mask(index)))
            continue;
        json_t *device = json_pack("{si}", "index", index);
        for (size_t i = 0; i < finding->n_devices; i++) {
            if (finding->devices[i]->index != (uint32_t)index)
                continue;
            json_set_text(device, "pci_address", finding->devices[i]->pci_address);
            json_set_text(device, "serial", finding->devices[i]->serial);
        }
        json_array_append_new(devices, device);
    }
    return devices;
}

json_t *digest_json_finding_on(const char *host, enum host_source source,
                               const Fb__FindingDigest *finding)
{
    json_t *object =
        json_pack("{ss ss ss ss so ss ss ss ss so}", "id", finding->id, "severity",
                  verdict_name(finding->severity), "cause", cause_name(finding->cause), "host",
                  host, "gpus", json_of_gpus(finding->gpus), "message", finding->message, "action",
                  finding->action, "source", host_source_name(source), "title",
                  cause_title(finding->cause), "devices", describe_devices(finding));
    json_set_text(object, "subject", finding->subject);
    json_set_text(object, "nic", finding->nic);
    for (size_t i = 0; i < finding->n_switches; i++)
        json_append_to(object, "switches", json_string(finding->switches[i]));
    json_set_text(object, "serial", finding->missing_serial);
    json_set_text(object, "chassis_serial", finding->chassis_serial);
    json_set_text(object, "test", finding->test);
    json_set_text(object, "unit", finding->unit);
    json_set_figure(object, "value", finding->value);
    json_set_figure(object, "expected", finding->expected);
    json_set_text(object, "expected_by", expectation_source_name(finding->source));
    json_set_count(object, "cell_count", true, finding->cells);
    json_object_set_new(object, "evidence",
                        json_of_strings((const char **)finding->evidence, finding->n_evidence));
    json_set_text(object, "reason", finding->silenced);
    if (finding->acknowledged)
        json_object_set_new(object, "acknowledged", json_true());
    return object;
}

json_t *digest_json_finding(const Fb__HostDigest *host, const Fb__FindingDigest *finding)
{
    return digest_json_finding_on(host->name, host->source, finding);
}

static json_t *describe_test(const char *name, const char *unit, bool lower_is_better)
{
    return json_pack("{ss ss ss}", "name", name, "unit", unit, "better",
                     lower_is_better ? "lower" : "higher");
}

static json_t *add_figures(json_t *object, const Fb__TestDigest *test)
{
    json_object_update_new(object, json_pack("{sf sf sf so*}", "median", test->median, "worst",
                                             test->worst, "best", test->best, "share",
                                             test->share > 0 ? json_real(test->share) : NULL));
    json_set_text(object, "variant", test->variant);
    return object;
}

json_t *digest_json_tests(const Fb__HostDigest *host)
{
    json_t *tests = json_array();
    for (size_t i = 0; i < host->n_tests; i++) {
        const Fb__TestDigest *test = host->tests[i];
        json_array_append_new(
            tests, add_figures(describe_test(test->name, test->unit, test->lower_is_better), test));
    }
    return tests;
}

json_t *digest_json_result(const Fb__HostDigest *host, const Fb__TestResult *result)
{
    json_t *object = describe_test(result->name, result->unit, result->lower_is_better);
    json_set_text(object, "status", test_status_name(result));
    json_set_text(object, "reason", result->reason);
    for (size_t i = 0; i < host->n_tests; i++)
        if (g_str_equal(host->tests[i]->name, result->name))
            add_figures(object, host->tests[i]);
    return object;
}
