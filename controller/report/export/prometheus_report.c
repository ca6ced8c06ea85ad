/* The renderers of the Prometheus report and of the console's /metrics, in the text exposition
 * format. That format needs all of a metric family's samples together. So the largest family is
 * written as hosts are added, and the others are held in memory until the end. */
#include <inttypes.h>
#include <math.h>

#include "model/cell.h"
#include "model/target.h"
#include "model/test_variant.h"
#include "report/cell_key.h"
#include "report/renderer.h"
#include "report/text/text.h"

/* Prometheus's metric families. A family is all the samples of one metric's name. */
enum family {
    BANDWIDTH, /* has the most samples, so they are written at once and not held */
    LATENCY,
    COMPUTE,
    FIGURE,
    LIMIT_RATIO,
    VERDICT,
    FINDING,
    SILENCED,
    MEASURED,
    LAST_MEASURED,
    AGE,
    HOST_INFO,
    HOST_LABEL,
    GPU_INFO,
    HOSTS,
    RUN_INFO,
    FAMILY_COUNT
};

static const struct {
    const char *name, *help;
} FAMILIES[FAMILY_COUNT] = {
    [BANDWIDTH] = {"bandwidth_bytes_per_second", "A figure of a bandwidth test."},
    [LATENCY] = {"latency_seconds", "A figure of a latency test."},
    [COMPUTE] = {"compute_operations_per_second", "A figure of a compute test."},
    [FIGURE] = {"figure", "A figure of any other test, in its own unit."},
    [LIMIT_RATIO] = {"limit_ratio", "A test's median share of the hardware's limit."},
    [VERDICT] = {"host_verdict", "1 for the host's verdict, and 0 for the others."},
    [FINDING] = {"finding", "1 for each finding."},
    [SILENCED] = {"silenced_finding", "1 for each finding that the policy silences."},
    [MEASURED] = {"measured_timestamp_seconds", "When the host's oldest figure was measured."},
    [LAST_MEASURED] = {"last_measured_timestamp_seconds", "When any test last measured the host."},
    [AGE] = {"result_age_seconds", "How long ago the host's oldest figure was measured."},
    [HOST_INFO] = {"host_info", "The host's state, cohort and GPUs."},
    [HOST_LABEL] = {"host_label_info", "One of the host's labels."},
    [GPU_INFO] = {"gpu_info", "A GPU's identity."},
    [HOSTS] = {"hosts", "The number of hosts with each verdict."},
    [RUN_INFO] = {"run_info", "The run that is reported."},
};

struct scale {
    const char *unit;
    enum family family;
    double factor;
};

/* Hosts share most label sets, so each set is kept once. Every label begins with a comma. */
struct sample {
    const char *host_labels, *labels;
    double value;
};

struct prometheus_report {
    GStringChunk *texts;
    GArray *held[FAMILY_COUNT]; /* each a struct sample */
    bool streaming;
    const char *host_labels; /* of the current host */
    GString *labels;         /* of the next sample */
    FILE *out;
};

static void *start(const struct report *report)
{
    struct prometheus_report *metrics = g_new(struct prometheus_report, 1);
    *metrics = (struct prometheus_report){g_string_chunk_new(1 << 16), .labels = g_string_new(NULL),
                                          .out = report->options->out};
    for (int family = 0; family < FAMILY_COUNT; family++)
        metrics->held[family] = g_array_new(FALSE, FALSE, sizeof(struct sample));
    return metrics;
}

/* Adds a label to the next sample. An empty one is left out, as Prometheus treats it as absent. */
static void label(struct prometheus_report *metrics, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    GString *labels = metrics->labels;
    g_autofree char *printable = text_printable(value);
    g_string_append_c(labels, ',');
    g_string_append(labels, name);
    g_string_append(labels, "=\"");
    for (const char *next = printable; *next; next++) {
        if (*next == '"' || *next == '\\')
            g_string_append_c(labels, '\\');
        g_string_append_c(labels, *next);
    }
    g_string_append_c(labels, '"');
}

static void print_heading(enum family family, FILE *out)
{
    fprintf(out, "# HELP fleetbw_%s %s\n# TYPE fleetbw_%s gauge\n", FAMILIES[family].name,
            FAMILIES[family].help, FAMILIES[family].name);
}

static void print_sample(enum family family, const struct sample *sample, FILE *out)
{
    fprintf(out, "fleetbw_%s{%s%s} %.*g\n", FAMILIES[family].name,
            sample->host_labels + (*sample->host_labels != 0),
            sample->labels + (*sample->host_labels == 0),
            family == MEASURED || family == LAST_MEASURED || family == AGE ? 12 : 7, sample->value);
}

/* Writes or holds one sample, with the labels that were added since the last one. */
static void emit(struct prometheus_report *metrics, enum family family, double value)
{
    struct sample sample = {metrics->host_labels, metrics->labels->str, value};
    if (family == BANDWIDTH) {
        if (!metrics->streaming)
            print_heading(family, metrics->out);
        metrics->streaming = true;
        print_sample(family, &sample, metrics->out);
    } else {
        sample.labels = g_string_chunk_insert_const(metrics->texts, sample.labels);
        g_array_append_val(metrics->held[family], sample);
    }
    g_string_truncate(metrics->labels, 0);
}

static void emit_findings(struct prometheus_report *metrics, enum family family,
                          Fb__FindingDigest *const *findings, size_t count)
{
    g_autoptr(Arena) arena = arena_create();
    for (size_t i = 0; i < count; i++) {
        label(metrics, "id", findings[i]->id);
        label(metrics, "severity", verdict_name(findings[i]->severity));
        label(metrics, "cause", cause_name(findings[i]->cause));
        label(metrics, "gpus", gpus_name(arena, findings[i]->gpus));
        label(metrics, "acknowledged", findings[i]->acknowledged ? "true" : NULL);
        emit(metrics, family, 1);
    }
}

static void add_digest(const struct report *report, const Fb__HostDigest *host)
{
    struct prometheus_report *metrics = report->state;
    label(metrics, "host", host->name);
    label(metrics, "source", host->no_facts ? NULL : host_source_name(host->source));
    metrics->host_labels = g_string_chunk_insert(metrics->texts, metrics->labels->str);
    g_string_truncate(metrics->labels, 0);

    label(metrics, "state", host_state_name(host->state));
    label(metrics, "cohort", host->cohort);
    label(metrics, "hardware", host->hardware);
    label(metrics, "caution", host->aliased ? ALIASED_CAUTION : NULL);
    emit(metrics, HOST_INFO, 1);
    for (enum verdict verdict = 0; (int)verdict < VERDICT_COUNT; verdict++) {
        label(metrics, "verdict", verdict_name(verdict));
        emit(metrics, VERDICT, verdict == host->verdict);
    }
    if (host->oldest_ms)
        emit(metrics, MEASURED, (double)host->oldest_ms / 1000);
    if (host->newest_ms)
        emit(metrics, LAST_MEASURED, (double)host->newest_ms / 1000);
    emit_findings(metrics, FINDING, host->findings, host->n_findings);
    emit_findings(metrics, SILENCED, host->silenced, host->n_silenced);
    for (size_t i = 0; i < host->n_tests; i++) {
        if (host->tests[i]->share <= 0 || !report_shows_test(report, host->tests[i]->name))
            continue;
        label(metrics, "test", host->tests[i]->name);
        label(metrics, "variant", host->tests[i]->variant);
        emit(metrics, LIMIT_RATIO, host->tests[i]->share);
    }
}

static struct scale scale_of(const char *unit)
{
    static const struct scale SCALES[] = {
        {"GB/s", BANDWIDTH, 1e9},   {"ns", LATENCY, 1e-9},    {"us", LATENCY, 1e-6},
        {"TFLOP/s", COMPUTE, 1e12}, {"TOP/s", COMPUTE, 1e12},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(SCALES); i++)
        if (g_str_equal(unit, SCALES[i].unit))
            return SCALES[i];
    return (struct scale){unit, FIGURE, 1};
}

static void emit_cells(struct prometheus_report *metrics, const struct host_result *host,
                       const Fb__TestResult *result)
{
    struct scale scale = scale_of(result->unit);
    const char *variant = test_variant(host->arena, result);
    for (size_t i = 0; i < result->n_cells; i++) {
        if (!cell_has_figure(result->cells[i]))
            continue;
        struct cell_key key = cell_key(host->arena, host->name, result->cells[i]);
        label(metrics, "test", result->name);
        label(metrics, "variant", variant);
        label(metrics, "src", key.src);
        label(metrics, "dst", key.dst);
        label(metrics, "initiator", key.initiator);
        label(metrics, key.param, key.param_value);
        label(metrics, "unit", scale.family == FIGURE ? result->unit : NULL);
        emit(metrics, scale.family, result->cells[i]->value * scale.factor);
    }
}

static void add(const struct report *report, const struct host_result *host,
                const Fb__HostDigest *digest)
{
    struct prometheus_report *metrics = report->state;
    for (size_t i = 0; host->entry && i < host->entry->n_labels; i++) {
        label(metrics, "key", host->entry->labels[i]->key);
        label(metrics, "value", host->entry->labels[i]->value);
        emit(metrics, HOST_LABEL, 1);
    }
    const Fb__Gpu *gpu = NULL;
    for (int32_t i = 0; (gpu = host_result_gpu(host, i)); i++) {
        label(metrics, "gpu", place_name(i).text);
        label(metrics, "name", gpu->name);
        label(metrics, "pci_address", gpu->pci_address);
        label(metrics, "serial", gpu->serial);
        emit(metrics, GPU_INFO, 1);
    }
    for (guint i = 0; i < host->tests->len; i++) {
        const Fb__TestResult *result = g_array_index(host->tests, struct host_test, i).result;
        if (report_shows_test(report, result->name))
            emit_cells(metrics, host, result);
    }
}

static int emit_target_label(void *key, void *value, void *metrics)
{
    label(metrics, "key", key);
    label(metrics, "value", value);
    emit(metrics, HOST_LABEL, 1);
    return FALSE;
}

static void emit_statistic(struct prometheus_report *metrics, const Fb__TestDigest *test,
                           const char *statistic, double figure)
{
    struct scale scale = scale_of(test->unit);
    label(metrics, "test", test->name);
    label(metrics, "variant", test->variant);
    label(metrics, "statistic", statistic);
    label(metrics, "unit", scale.family == FIGURE ? test->unit : NULL);
    emit(metrics, scale.family, figure * scale.factor);
}

static void add_scraped(const struct report *report, const Fb__HostDigest *host)
{
    struct prometheus_report *metrics = report->state;
    add_digest(report, host);
    if (host->oldest_ms)
        emit(metrics, AGE, floor(report_age_s(report, host->oldest_ms)));
    const struct target *target = report->options->scraped->pdata[report->tally.hosts - 1];
    g_tree_foreach(target->labels, emit_target_label, metrics);
    for (size_t i = 0; i < host->n_tests; i++) {
        if (!report_shows_test(report, host->tests[i]->name))
            continue;
        emit_statistic(metrics, host->tests[i], "median", host->tests[i]->median);
        emit_statistic(metrics, host->tests[i], "worst", host->tests[i]->worst);
    }
}

static void finish(const struct report *report)
{
    struct prometheus_report *metrics = report->state;
    metrics->host_labels = "";
    for (enum verdict verdict = 0; (int)verdict < VERDICT_COUNT; verdict++) {
        label(metrics, "verdict", verdict_name(verdict));
        emit(metrics, HOSTS, (double)report->tally.verdicts[verdict]);
    }
    if (report->run) {
        g_autofree char *id = g_strdup_printf("%" PRId64, report->run->id);
        label(metrics, "run", id);
        label(metrics, "state", run_state_name(report->run->state));
        label(metrics, "suite", report->run->plan->suite);
        emit(metrics, RUN_INFO, 1);
    }
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        const GArray *held = metrics->held[family];
        if (held->len)
            print_heading(family, metrics->out);
        for (guint i = 0; i < held->len; i++)
            print_sample(family, &g_array_index(held, struct sample, i), metrics->out);
    }
}

static void destroy(void *state)
{
    struct prometheus_report *metrics = state;
    for (int family = 0; family < FAMILY_COUNT; family++)
        g_array_unref(metrics->held[family]);
    g_string_free(metrics->labels, TRUE);
    g_string_chunk_free(metrics->texts);
    g_free(metrics);
}

const struct renderer PROMETHEUS_RENDERER = {start, add, finish, destroy, .add_digest = add_digest};
const struct renderer SCRAPE_RENDERER = {start, NULL, finish, destroy, .add_digest = add_scraped};
