#include "report/report.h"

#include "report/renderer.h"
#include "report/sections/sign_off_section.h"

static const struct renderer *const RENDERERS[] = {
#define FORMAT(constant, name, extension, media_type, renderer) &(renderer),
#include "report/formats.def"
#undef FORMAT
};

struct report *report_create(const struct report_options *options, const struct run_info *run,
                             size_t hosts)
{
    struct report *report = g_new(struct report, 1);
    *report = (struct report){options,
                              run,
                              hosts,
                              .summary = summary_create(),
                              .triage = triage_create(run),
                              .renderer = options->hosts_with ? &HOST_LIST_RENDERER
                                          : options->scraped  ? &SCRAPE_RENDERER
                                                              : RENDERERS[options->format]};
    for (size_t band = 0; band < COVERAGE_BANDS; band++)
        report->hosts_by_age[band] = g_ptr_array_new_with_free_func(g_free);
    report->sign_off = sign_off_create(report);
    report->state = report->renderer->start(report);
    return report;
}

bool report_takes_digests(const struct report *report)
{
    return !report->renderer->add || (report->renderer->summarises && !report_is_detailed(report));
}

void report_add_digest(struct report *report, const Fb__HostDigest *digest)
{
    struct tally *tally = &report->tally;
    tally->hosts++;
    tally->verdicts[digest->verdict]++;
    tally->simulated += digest->source == SOURCE_SIMULATED;
    if (digest->unfit && tally->unfit++ == 0)
        g_strlcpy(tally->unfit_reason, digest->gap, sizeof tally->unfit_reason);
    summary_add(report->summary, digest);
    sign_off_add(report->sign_off, digest, tally);
    if (report->triage)
        triage_add(report->triage, digest);
    if (!report->run && digest->oldest_ms) {
        size_t band = coverage_band(report_age_s(report, digest->oldest_ms));
        g_ptr_array_add(report->hosts_by_age[band], g_strdup(digest->name));
    }
    if (report->renderer->add_digest)
        report->renderer->add_digest(report, digest);
}

void report_add(struct report *report, const struct host_result *host)
{
    g_autoptr(Arena) arena = arena_create();
    const Fb__HostDigest *digest = digest_host(arena, host);
    report_add_digest(report, digest);
    if (!report_takes_digests(report))
        report->renderer->add(report, host, digest);
}

void report_finish(struct report *report, struct tally *tally)
{
    summary_finish(report->summary);
    if (report->triage)
        triage_finish(report->triage, report->options->open_faults);
    if (report->renderer->finish)
        report->renderer->finish(report);
    *tally = report->tally;
}

void report_destroy(struct report *report)
{
    if (report->renderer->destroy)
        report->renderer->destroy(report->state);
    for (size_t band = 0; band < COVERAGE_BANDS; band++)
        g_ptr_array_unref(report->hosts_by_age[band]);
    sign_off_destroy(report->sign_off);
    triage_destroy(report->triage);
    summary_destroy(report->summary);
    g_free(report);
}
