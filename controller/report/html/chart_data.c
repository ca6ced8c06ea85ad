#include "report/html/chart_data.h"

#include "model/cell.h"
#include "model/partners.h"
#include "model/test_variant.h"
#include "report/html/host_data.h"
#include "report/html/page.h"
#include "report/json/digest_json.h"
#include "report/json/json_values.h"

struct chart_data {
    const struct report *report;
    json_t *tests, *cohorts; /* lists, which the hosts' lines refer to by index */
    json_t *test_indices, *cohort_indices;
    GString *lines;
    struct layouts *layouts;
    GPtrArray *details[VERDICT_COUNT]; /* of GString: each host's packed figures */
    size_t detail_bytes[VERDICT_COUNT];
    size_t hosts, measured;
};

/* The most bytes of hosts' figures that are held for each verdict. No file has room for more. */
static const size_t HELD_MAX_BYTES = 10000000;

static void free_string(void *string)
{
    g_string_free(string, TRUE);
}

struct chart_data *chart_data_create(const struct report *report)
{
    struct chart_data *data = g_new(struct chart_data, 1);
    *data = (struct chart_data){.report = report,
                                .tests = json_array(),
                                .cohorts = json_array(),
                                .test_indices = json_object(),
                                .cohort_indices = json_object(),
                                .lines = g_string_new(NULL),
                                .layouts = layouts_create()};
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
        data->details[verdict] = g_ptr_array_new_with_free_func(free_string);
    return data;
}

void chart_data_destroy(struct chart_data *data)
{
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
        g_ptr_array_unref(data->details[verdict]);
    layouts_destroy(data->layouts);
    g_string_free(data->lines, TRUE);
    json_decref(data->cohort_indices);
    json_decref(data->test_indices);
    json_decref(data->cohorts);
    json_decref(data->tests);
    g_free(data);
}

/* Returns the index of `key`. Keys are numbered from 0, in order of first use. */
static size_t index_of(json_t *indices, const char *key)
{
    if (!json_object_get(indices, key))
        json_object_set_new_nocheck(indices, key,
                                    json_integer((json_int_t)json_object_size(indices)));
    return (size_t)json_integer_value(json_object_get(indices, key));
}

static size_t index_of_test(struct chart_data *data, const Fb__TestResult *result,
                            const char *variant)
{
    g_autofree char *key = g_strconcat(result->name, " ", result->unit, " ", variant, NULL);
    size_t index = index_of(data->test_indices, key);
    if (index == json_array_size(data->tests)) {
        json_t *kind = host_data_test_kind(result);
        json_set_text(kind, "variant", variant);
        json_array_append_new(data->tests, kind);
    }
    return index;
}

static bool is_in_sweep(const Fb__Cell *cell)
{
    return cell->params && (cell->params->param_case == FB__PARAMS__PARAM_SIZE_BYTES ||
                            cell->params->param_case == FB__PARAMS__PARAM_STREAMS);
}

/* Returns the cell with the test's worst figure; NULL when it has no figure. In a sweep, only the
 * largest size or stream count is considered. */
static const Fb__Cell *worst_cell(const Fb__TestResult *result)
{
    const Fb__Cell *worst = NULL;
    for (size_t i = 0; i < result->n_cells; i++) {
        const Fb__Cell *cell = result->cells[i];
        if (!cell_has_figure(cell) || !partners_cell_counts(result, i))
            continue;
        int further = worst && is_in_sweep(cell) ? params_compare(cell->params, worst->params) : 0;
        if (!worst || further > 0 ||
            (further == 0 &&
             (result->lower_is_better ? cell->value > worst->value : cell->value < worst->value)))
            worst = cell;
    }
    return worst;
}

static enum verdict worst_severity_in(const struct host_result *host, const Fb__TestResult *result)
{
    for (size_t f = 0; f < host->findings->len; f++) {
        const struct finding *finding = &g_array_index(host->findings, struct finding, f);
        for (size_t i = 0; i < finding->n_cells; i++)
            if (finding->cells[i].test == result)
                return finding->severity;
    }
    return VERDICT_PASS;
}

static void add_figures(struct chart_data *data, const struct host_result *host, json_t *line)
{
    json_t *worst = json_array();
    json_t *marks = json_object();
    for (size_t i = 0; i < host->tests->len; i++) {
        const Fb__TestResult *result = g_array_index(host->tests, struct host_test, i).result;
        if (!result->n_cells || !report_shows_test(data->report, result->name))
            continue;
        size_t index = index_of_test(data, result, test_variant(host->arena, result));
        while (json_array_size(worst) <= index)
            json_array_append_new(worst, json_null());
        const Fb__Cell *cell = worst_cell(result);
        if (cell)
            json_array_set_new(worst, index, json_real(cell->value));
        enum verdict severity = worst_severity_in(host, result);
        if (severity != VERDICT_PASS)
            json_object_set_new(marks, result->name, json_string(verdict_name(severity)));
    }
    json_object_set_new(line, "worst", worst);
    json_object_set_new(line, "marks", marks);
}

static json_t *describe_line(struct chart_data *data, const struct host_result *host,
                             const Fb__HostDigest *digest)
{
    json_t *line = JSON_PICK(digest_json_host(digest), "name", "verdict", "state", "source",
                             "reason", "causes");
    const char *cohort = host->cohort ? host->cohort : "";
    size_t index = index_of(data->cohort_indices, cohort);
    if (index == json_array_size(data->cohorts))
        json_array_append_new(data->cohorts, json_string(cohort));
    json_object_set_new(line, "cohort", json_integer((json_int_t)index));
    add_figures(data, host, line);
    return line;
}

static bool is_large(const struct chart_data *data)
{
    return data->report->expected_hosts > CHART_WHOLE_FLEET_MAX;
}

static bool may_keep(const struct chart_data *data, const struct host_result *host)
{
    if (data->detail_bytes[host->verdict] > HELD_MAX_BYTES)
        return false;
    return !is_large(data) ||
           (host->findings->len && data->details[host->verdict]->len < CHART_SUSPECTS_MAX);
}

void chart_data_add(struct chart_data *data, const struct host_result *host,
                    const Fb__HostDigest *digest)
{
    size_t index = data->hosts++;
    if (index)
        g_string_append_c(data->lines, ',');
    host_data_append(data->lines, describe_line(data, host, digest));
    if (!host->facts && !host->tests->len)
        return;
    data->measured++;
    if (!may_keep(data, host))
        return;
    g_autoptr(GString) json = g_string_new(NULL);
    host_data_append(json, host_data_describe(data->report, data->layouts, host, digest));
    g_autofree char *id = g_strdup_printf("data-%zu", index);
    GString *packed = g_string_new(NULL);
    html_pack(packed, id, json);
    g_ptr_array_add(data->details[host->verdict], packed);
    data->detail_bytes[host->verdict] += packed->len;
}

size_t chart_data_write(struct chart_data *data, size_t max_bytes, GString *html, size_t *kept)
{
    static const enum verdict ORDER[] = {VERDICT_FAIL, VERDICT_WARN, VERDICT_UNKNOWN, VERDICT_PASS};
    g_autoptr(GString) json = g_string_new("{\"tests\":");
    host_data_append(json, json_incref(data->tests));
    g_string_append(json, ",\"cohorts\":");
    host_data_append(json, json_incref(data->cohorts));
    g_string_append(json, ",\"matrices\":");
    host_data_append(
        json, host_matrices_json(data->report->summary->matrices, data->report->options->tests));
    g_string_append_printf(json, ",\"layouts\":[%s],\"hosts\":[%s]}", layouts_json(data->layouts),
                           data->lines->str);
    html_pack(html, "data-fleet", json);

    *kept = 0;
    for (size_t v = 0; v < G_N_ELEMENTS(ORDER); v++) {
        const GPtrArray *details = data->details[ORDER[v]];
        for (size_t i = 0; i < details->len; i++) {
            const GString *packed = details->pdata[i];
            if (html->len + packed->len > max_bytes ||
                (is_large(data) && *kept == CHART_SUSPECTS_MAX))
                break;
            g_string_append_len(html, packed->str, (gssize)packed->len);
            ++*kept;
        }
    }
    return data->measured - *kept;
}
