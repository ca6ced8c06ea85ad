#include "report/sections/cohort_section.h"

#include <math.h>

#include "model/suites.h"
#include "model/test_variant.h"
#include "report/figure_text.h"
#include "report/text/table.h"
#include "report/text/text.h"

enum {
    FEW_TESTS = 8,
    LARGE_FLEET = 100,
    COHORTS_MAX = 12,
    HISTOGRAM_TESTS_MAX = 4,
    BINS = 8,
    BAR_COLUMNS = 20,
    BIN_HOSTS_BYTES = 28,
};

/* Returns the tests that the user chose. Without a choice, returns all the tests if they are few,
 * and otherwise the integrity tests and those of the suites `quick` and `soak`. */
static GPtrArray *shown_tests(const struct report *report, const struct summary_cohort *cohort)
{
    GPtrArray *tests = g_ptr_array_new();
    bool chosen = report->options->tests;
    for (guint i = 0; i < cohort->tests->len; i++) {
        struct summary_test *test = cohort->tests->pdata[i];
        const struct test *row = catalogue_find(test->name);
        bool main = cohort->tests->len <= FEW_TESTS || test_checks_integrity(row) ||
                    (row && row->suites & (SUITE_QUICK | SUITE_SOAK));
        if (chosen ? report_shows_test(report, test->name) : main)
            g_ptr_array_add(tests, test);
    }
    if (tests->len == 0 && !chosen)
        g_ptr_array_extend(tests, cohort->tests, NULL, NULL);
    return tests;
}

static const char *title_of(struct arena *arena, const struct summary_test *test)
{
    return test_variant_title(arena, test->name, test->is_split ? test->variant : "");
}

/* Returns a table of at most `rows` tests. They are taken at even steps through the list, so that
 * each kind of test is represented. */
static struct table *make_table(struct arena *arena, const GPtrArray *tests, size_t rows)
{
    struct table *table = table_create(2, "llr");
    table_row(table, "", "", "median", "range", "of limit", NULL);
    rows = MIN(rows, tests->len);
    for (size_t row = 0; row < rows; row++) {
        const struct summary_test *test = tests->pdata[row * (tests->len - 1) / MAX(rows - 1, 1)];
        table_row(table, title_of(arena, test), test->unit,
                  figure_text_in(test->unit, test->median).text, NULL);
        table_cell(table, "%s-%s", figure_text_in(test->unit, test->lowest).text,
                   figure_text_in(test->unit, test->highest).text);
        if (test->share > 0)
            table_cell(table, "%.0f%%", 100 * test->share);
        else
            table_cell(table, "-");
    }
    return table;
}

static void add_bin(struct table *table, double from, double width, const GPtrArray *hosts,
                    size_t total)
{
    table_row(table, figure_text(from).text, "to", figure_text(from + width).text, NULL);
    table_cell(table, "%u", hosts->len);
    int length = (int)ceil((double)BAR_COLUMNS * hosts->len / (double)total);
    g_autofree char *bar = g_strnfill(length, '#');
    g_autofree char *names = hosts->len ? hosts_fold(hosts, BIN_HOSTS_BYTES) : g_strdup("");
    table_cell(table, "%s", bar);
    table_cell(table, "%s", names);
}

static void add_histogram(struct document *document, const struct summary_test *test)
{
    const struct summary_sample *samples = (struct summary_sample *)test->samples->data;
    double low = INFINITY, high = 0;
    for (guint i = 0; i < test->samples->len; i++) {
        low = MIN(low, samples[i].worst);
        high = MAX(high, samples[i].worst);
    }
    /* Bins narrower than 0.2% would show only measurement noise. */
    int bins = (int)CLAMP((high - low) / (0.002 * high), 1, BINS);
    double width = (high - low) / bins;
    struct table *table = table_create(4, "rlrrl");
    for (int bin = 0; bin < bins; bin++) {
        g_autoptr(GPtrArray) hosts = g_ptr_array_new();
        for (guint i = 0; i < test->samples->len; i++)
            if (bins == 1 || MIN((int)((samples[i].worst - low) / width), bins - 1) == bin)
                g_ptr_array_add(hosts, (char *)samples[i].host);
        add_bin(table, low + bin * width, width, hosts, test->samples->len);
    }
    document_add_space(document);
    document_add(document, BLOCK_CAPTION, "%s: hosts by their %s figure",
                 title_of(document->arena, test), test->lower_is_better ? "highest" : "lowest");
    document_add_table(document, table, false);
}

static void add_cohort(struct document *document, const struct report *report,
                       const struct summary_cohort *cohort, size_t rows, bool tight)
{
    g_autoptr(GPtrArray) tests = shown_tests(report, cohort);
    bool chosen = report->options->tests;
    document_add(document, BLOCK_HEADING, "%zu host%s with %s", cohort->hosts,
                 text_plural(cohort->hosts), cohort->title)
        ->tight = tight;
    if (tests->len == 0) {
        document_add(
            document, BLOCK_CAPTION,
            chosen ? "These hosts have no figure of these tests to summarise. --host shows sweeps."
                   : "These hosts have no figure to summarise.");
        return;
    }
    document_add_table(document, make_table(document->arena, tests, rows), true);
    for (guint i = 0; chosen && tests->len <= HISTOGRAM_TESTS_MAX && i < tests->len; i++)
        add_histogram(document, tests->pdata[i]);
}

/* Returns how many rows each of the first `count` cohorts can have within `lines`; 0 if not even
 * one row each fits. */
static size_t rows_to_fit(const GPtrArray *cohorts, size_t count, size_t lines)
{
    size_t taken = count < cohorts->len;
    for (size_t i = 0; i < count; i++) {
        const struct summary_cohort *cohort = cohorts->pdata[i];
        g_autofree char *heading =
            g_strdup_printf("%zu hosts with %s", cohort->hosts, cohort->title);
        taken += text_wrapped_lines(2, heading) + 1 + (i > 0 && count <= 2);
    }
    return taken < lines ? (lines - taken) / count : 0;
}

void cohort_section_add(struct document *document, const struct report *report, size_t lines)
{
    const GPtrArray *cohorts = report->summary->cohorts;
    bool may_cut = document->format == FORMAT_TEXT && !report->options->tests;
    size_t count = may_cut ? MIN(cohorts->len, COHORTS_MAX) : cohorts->len;
    size_t rows = SIZE_MAX;
    if (count && may_cut && report->tally.hosts >= LARGE_FLEET) {
        while (count > 1 && rows_to_fit(cohorts, count, lines) == 0)
            count--;
        rows = MAX(rows_to_fit(cohorts, count, lines), 1);
    }
    for (size_t i = 0; i < count; i++) {
        bool tight = i > 0 && count > 2 && rows != SIZE_MAX;
        add_cohort(document, report, cohorts->pdata[i], rows, tight);
    }
    if (count < cohorts->len)
        document_add(document, BLOCK_PARAGRAPH,
                     "and %zu more cohort%s; --suite quick shows them all", cohorts->len - count,
                     text_plural(cohorts->len - count));
}
